package tokenizer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tiltyard/tiltyard/internal/model/gguf"
)

const keyPrefix = "tokenizer.ggml."

func (t *Tokenizer) metadata(m Model) []gguf.Entry {
	texts, kinds, scores := t.columns()
	entries := []gguf.Entry{
		gguf.String(keyPrefix+"model", string(t.algorithm)),
		gguf.Strings(keyPrefix+"tokens", texts),
		gguf.Ints(keyPrefix+"token_type", kinds),
		gguf.Bool(keyPrefix+"add_bos_token", len(t.rules.Prefix) > 0),
		gguf.Bool(keyPrefix+"add_eos_token", false),
	}
	// setID takes the first of ids. Where a key is missing, the engine assumes an id of its own.
	setID := func(role string, ids ...[]int32) {
		if all := slices.Concat(ids...); len(all) > 0 {
			entries = append(entries, gguf.Uint(keyPrefix+role+"_token_id", int(all[0])))
		}
	}
	setID("bos", t.rules.Prefix, t.bos(m), t.rules.Ends)
	setID("eos", t.rules.Ends, t.role("eos_token"), t.rules.Suffix)
	setID("unknown", t.role("unk_token"))
	setID("padding", t.role("pad_token"))
	switch t.algorithm {
	case byteLevel:
		entries = append(entries, gguf.String(keyPrefix+"pre", t.splitter), gguf.Strings(keyPrefix+"merges", t.merges))
	case sentencePiece:
		// The engine would put a space before every piece of a prompt, so Encode does it where one is due.
		entries = append(entries, gguf.Floats(keyPrefix+"scores", scores), gguf.Bool(keyPrefix+"add_space_prefix", false))
	case wordPiece:
		setID("seperator", t.rules.Suffix) //nolint:misspell // The format spells it so.
		setID("mask", t.role("mask_token"), t.role("unk_token"))
	}
	// The built-in engine reads this list. llama.cpp itself knows the end tokens with a role or a usual text.
	if len(t.rules.Ends) > 0 {
		entries = append(entries, gguf.Ints(keyPrefix+"eos_token_ids", t.rules.Ends))
	}
	roles := []string{"eot", "eom"}
	for i, id := range t.rules.Ends {
		if i > 0 && len(roles) > 0 && !slices.Contains(strings.Fields(endTexts), texts[id]) {
			setID(roles[0], []int32{id})
			roles = roles[1:]
		}
	}
	return entries
}

// columns fills the gaps in the vocabulary, and keeps the texts distinct: the engine aborts on a repeat.
func (t *Tokenizer) columns() (texts []string, kinds []int32, scores []float32) {
	n := len(t.tokens)
	texts, kinds, scores = make([]string, n), make([]int32, n), make([]float32, n)
	seen := make(map[string]bool, n)
	// Of two tokens with one text, transformers gives the later.
	for id, tok := range slices.Backward(t.tokens) {
		if t.algorithm == wordPiece && tok.text != "" && (tok.kind == normal || tok.kind == userDefined) {
			tok.text, tok.kind = respellWordPiece(tok.text), normal
		}
		// The engine reads a token's text up to its first zero byte.
		if tok.text == "" || seen[tok.text] || strings.ContainsRune(tok.text, 0) {
			tok = token{text: fmt.Sprintf("[PAD%d]", id), kind: unused, score: -MaxTokens}
			for seen[tok.text] {
				tok.text += "_"
			}
		}
		seen[tok.text] = true
		texts[id], kinds[id], scores[id] = tok.text, int32(tok.kind), tok.score
	}
	return texts, kinds, scores
}
