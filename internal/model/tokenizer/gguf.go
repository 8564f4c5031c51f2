package tokenizer

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/gguf"
)

// The pre-tokenizers for which llama.cpp adds a start token unless the file says otherwise, and those of
// tokenizers that compose their text first.
const (
	splittersWithStart = "llama3 llama-v3 llama-bpe falcon3 falcon-h1 pixtral midm-2.0 lfm2 tekken chameleon"
	splittersWithNFC   = "qwen2 deepseek-r1-qwen"
)

// defaultSplitter is what llama.cpp takes for a file that names none.
const defaultSplitter = "default"

var (
	splitterPattern = regexp.MustCompile(`^[\w.-]{1,64}$`)
	phi3Pattern     = regexp.MustCompile(`(?i)phi-?3`)
)

// FromGGUF checks the vocabulary in a GGUF file's metadata, and fits it to an embedding of so many rows. Where
// the file leaves a rule open, llama.cpp's default holds.
func FromGGUF(metadata gguf.Metadata, file string, rows int) (*Fitted, error) {
	r := &ggufReader{Tokenizer: &Tokenizer{ids: map[string]int32{}, roles: map[string]string{}}, metadata: metadata}
	template := r.readTemplate(file)
	steps := []func() error{r.readAlgorithm, func() error { return r.readTokens(rows, template) }, r.readRules, r.checkBytes}
	for _, step := range steps {
		err := step()
		if r.misread != nil {
			err = r.misread
		}
		if err != nil {
			return nil, convertAgain(err)
		}
	}
	if template != "" {
		r.chatTemplate = &model.ChatTemplate{File: file, Source: template, Tokens: r.roles}
	}
	fitted, err := r.Fit(Model{Rows: rows, Ends: r.endIDs})
	if err != nil {
		return nil, convertAgain(err)
	}
	fitted.Warnings = append(r.warnings, fitted.Warnings...)
	return fitted, nil
}

// convertAgain replaces the cures, which speak of a checkpoint's files.
func convertAgain(err error) error {
	return fault.Map(err, func(f *fault.Error) *fault.Error {
		return f.WithHint("Convert the model again with a current llama.cpp, or submit its safetensors.")
	})
}

type ggufReader struct {
	*Tokenizer
	metadata gguf.Metadata
	endIDs   []int32
	warnings []string
	// misread lists the keys that have another type than the format gives them.
	misread error
}

// lookUp returns the value of a key of the tokenizer, or the fallback if there is none.
func lookUp[T any](r *ggufReader, key string, fallback T) T {
	stated, given := r.metadata[keyPrefix+key]
	value, typed := stated.(T)
	if given && !typed {
		r.misread = errors.Join(r.misread, invalid("%s%s has the type %T, not %T.", keyPrefix, key, stated, fallback))
	}
	if !typed {
		return fallback
	}
	return value
}

func (r *ggufReader) readTemplate(file string) string {
	template, _ := r.metadata[gguf.ChatTemplateKey].(string)
	if !utf8.ValidString(template) {
		r.chatTemplate = &model.ChatTemplate{File: file, Err: errors.New("it is not UTF-8 text")}
		return ""
	}
	if strings.TrimSpace(template) == "" {
		return ""
	}
	return template
}

func (r *ggufReader) readAlgorithm() error {
	r.algorithm = algorithm(lookUp(r, "model", ""))
	if r.algorithm == sentencePiece {
		return nil
	}
	if r.algorithm != byteLevel {
		return unsupported("The tokenizer is of the kind %.40q, and only byte-level BPE (gpt2) and SentencePiece (llama) are supported.", r.algorithm)
	}
	r.splitter = lookUp(r, "pre", defaultSplitter)
	if !splitterPattern.MatchString(r.splitter) {
		return invalid("%.80q is not the name of a pre-tokenizer.", r.splitter)
	}
	if r.splitter == defaultSplitter {
		r.warnings = append(r.warnings, "The GGUF file does not say how its tokenizer cuts text into words, so replies may be worse than the model's own. "+
			"A current llama.cpp records that when it converts.")
	}
	return nil
}

func (r *ggufReader) readTokens(rows int, template string) error {
	texts, kinds, scores := lookUp[[]string](r, "tokens", nil), lookUp[[]int32](r, "token_type", nil), lookUp[[]float32](r, "scores", nil)
	switch {
	case len(texts) == 0 || len(texts) > MaxTokens:
		return invalid("The vocabulary has %d tokens, and must have 1 to %d.", len(texts), MaxTokens)
	case len(texts) != rows:
		return invalid("The vocabulary has %d tokens, but the embedding has %d rows.", len(texts), rows)
	case kinds != nil && len(kinds) != rows:
		return invalid("The vocabulary has %d tokens, but %d token types.", rows, len(kinds))
	case (scores != nil || r.algorithm == sentencePiece) && len(scores) != rows:
		return invalid("The vocabulary has %d tokens, but %d scores.", rows, len(scores))
	}
	r.tokens = make([]token, rows)
	for id, text := range texts {
		tok := token{text: text, kind: normal}
		if kinds != nil {
			tok.kind = kind(kinds[id])
		}
		if scores != nil {
			tok.score = scores[id]
		}
		if tok.kind < 0 || tok.kind > rawByte || math.IsNaN(float64(tok.score)) {
			return invalid("The token %d has the type %d and the score %v.", id, tok.kind, tok.score)
		}
		if err := r.put(id, r.settleKind(tok, template)); err != nil {
			return err
		}
	}
	if r.algorithm == sentencePiece {
		return nil
	}
	r.merges = lookUp[[]string](r, "merges", nil)
	if len(r.merges) == 0 && rows > maxUnmerged {
		return invalid("The vocabulary has no merges.")
	}
	return r.checkMerges()
}

// maxUnmerged is the most tokens that a vocabulary of single bytes has, with its control tokens.
const maxUnmerged = 512

var bytePattern = regexp.MustCompile(`^<0x[0-9A-F]{2}>$`)

// settleKind corrects what older converters left wrong, and what would end the engine.
func (r *ggufReader) settleKind(tok token, template string) token {
	marked := strings.HasPrefix(tok.text, "<") || strings.HasPrefix(tok.text, "[")
	switch {
	case tok.kind == 0 || !utf8.ValidString(tok.text):
		return token{}
	case marked && r.algorithm == sentencePiece && bytePattern.MatchString(tok.text):
		tok.kind = rawByte
	case tok.kind == rawByte:
		return token{}
	case !marked || !turnMarker.MatchString(tok.text):
	case tok.kind == userDefined || strings.Contains(template, tok.text):
		tok.kind = control
	}
	return tok
}

func (r *ggufReader) readRules() error {
	defaults := map[string]uint32{}
	if r.algorithm == sentencePiece {
		defaults = map[string]uint32{"unknown": 0, "bos": 1, "eos": 2}
	}
	for _, role := range []struct{ key, name string }{
		{"unknown", "unk_token"}, {"bos", "bos_token"}, {"eos", "eos_token"}, {"padding", "pad_token"}, {"eot", ""}, {"eom", ""},
	} {
		fallback, has := defaults[role.key]
		if !has {
			fallback = math.MaxUint32
		}
		r.readRole(role.key, role.name, lookUp(r, role.key+"_token_id", fallback))
	}
	r.readListedEnds()

	addsStart := r.algorithm == sentencePiece || slices.Contains(strings.Fields(splittersWithStart), r.splitter)
	r.config.AddBOS = new(lookUp(r, "add_bos_token", addsStart))
	r.rules.NFC = slices.Contains(strings.Fields(splittersWithNFC), r.splitter)
	if r.algorithm == sentencePiece && lookUp(r, "add_space_prefix", true) {
		r.rules.LeadingSpace = model.SpaceForced
	}
	if name, _ := r.metadata["general.name"].(string); phi3Pattern.MatchString(name) {
		r.stripAsPhi3()
	}
	return nil
}

// readRole takes the id under a key of the file. The name is that of the role in transformers, if it has one there.
func (r *ggufReader) readRole(key, name string, id uint32) {
	if id == math.MaxUint32 {
		return
	}
	if int(id) >= len(r.tokens) || r.tokens[id].text == "" {
		r.warnings = append(r.warnings, fmt.Sprintf("The %s token, %d, is not in the vocabulary, and is ignored.", key, id))
		return
	}
	if name == "" {
		r.endIDs = append(r.endIDs, int32(id))
		return
	}
	r.roles[name] = r.tokens[id].text
	// Some fine-tunes pad with an ordinary token, or keep another vocabulary's start id. Those must stay text.
	if key != "padding" && utf8.RuneCountInString(r.tokens[id].text) > 1 {
		r.markSpecial(addedToken{Content: r.tokens[id].text})
	}
}

// readListedEnds takes the list that Ollama and Tiltyard write.
func (r *ggufReader) readListedEnds() {
	switch ids := r.metadata[keyPrefix+"eos_token_ids"].(type) {
	case []int32:
		r.endIDs = append(r.endIDs, ids...)
	case []uint32:
		for _, id := range ids {
			r.endIDs = append(r.endIDs, int32(id))
		}
	}
}

// stripAsPhi3 restores a rule that the format has no key for, and that llama.cpp takes from the model's name.
func (r *ggufReader) stripAsPhi3() {
	for i, tok := range r.tokens {
		isAdded := tok.kind == control || tok.kind == userDefined
		r.tokens[i].stripsRight = isAdded && tok.text != "<s>" && tok.text != "<|endoftext|>"
	}
}
