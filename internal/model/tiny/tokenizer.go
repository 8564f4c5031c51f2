package tiny

import (
	"slices"
	"strings"

	"github.com/tiltyard/tiltyard/internal/model"
)

// Words are what a tiny model says. Each is one token, with the space before it.
const Words = ` a about and are as at be bright but by can castle come day do dragon field for friend from go good have
	he hello here horse how in is it knight know lance like me morning my night no not now of on one queen ride river road
	say see she shield so story sun tell that the there they this time to today we well what when will wind with yes you `

// Tokens returns the size of the tokenizer: the 256 bytes, the words with their beginnings, and last
// the two control tokens.
func Tokens() int {
	tokens, _ := vocabulary()
	return len(tokens) + 2
}

// vocabulary returns a byte-level BPE that builds each word from left to right.
func vocabulary() (tokens, merges []string) {
	for b := range 256 {
		tokens = append(tokens, model.Spell([]byte{byte(b)}))
	}
	for word := range strings.FieldsSeq(Words) {
		for n := range len(word) {
			start := tokens[' '] + word[:n]
			if longer := start + word[n:n+1]; !slices.Contains(tokens[256:], longer) {
				tokens, merges = append(tokens, longer), append(merges, start+" "+word[n:n+1])
			}
		}
	}
	return tokens, merges
}

func isWord(token string) bool {
	word, spaced := strings.CutPrefix(token, model.Spell([]byte{' '}))
	return spaced && slices.Contains(strings.Fields(Words), word)
}

func tokenizerFiles(bos, eos string, addBOS bool) map[string]any {
	tokens, merges := vocabulary()
	vocab := map[string]int{}
	for id, token := range tokens {
		vocab[token] = id
	}
	byteLevel := map[string]any{"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true, "use_regex": true}
	definition := map[string]any{
		"version":       "1.0",
		"added_tokens":  []any{AddedToken(len(tokens), bos, true), AddedToken(len(tokens)+1, eos, true)},
		"pre_tokenizer": byteLevel,
		"decoder":       byteLevel,
		"model":         map[string]any{"type": "BPE", "vocab": vocab, "merges": merges},
	}
	if addBOS {
		item := func(kind, id string) any { return map[string]any{kind: map[string]any{"id": id, "type_id": 0}} }
		definition["post_processor"] = map[string]any{
			"type":           "TemplateProcessing",
			"single":         []any{item("SpecialToken", bos), item("Sequence", "A")},
			"pair":           []any{item("SpecialToken", bos), item("Sequence", "A"), item("Sequence", "B")},
			"special_tokens": map[string]any{bos: map[string]any{"id": bos, "ids": []int{len(tokens)}, "tokens": []string{bos}}},
		}
	}
	return map[string]any{
		"tokenizer.json":        definition,
		"tokenizer_config.json": map[string]any{"tokenizer_class": "PreTrainedTokenizerFast", "bos_token": bos, "eos_token": eos},
	}
}

// AddedToken returns an entry for the added_tokens of tokenizer.json.
func AddedToken(id int, text string, special bool) map[string]any {
	return map[string]any{"id": id, "content": text, "special": special, "single_word": false, "lstrip": false, "rstrip": false, "normalized": false}
}
