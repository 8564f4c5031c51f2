package tokenizer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/gguf"
	"github.com/tiltyard/tiltyard/internal/model/tekken"
)

// Model holds what a tokenizer must know of the model that it serves.
type Model struct {
	// Family is the model_type of config.json.
	Family string
	// Rows is the number of rows in the embedding, at most MaxTokens.
	Rows    int
	Pooling model.Pooling
	// BOS, Ends and Padding are the ids that config.json and generation_config.json name.
	BOS, Ends, Padding []int32
}

// Fitted is a tokenizer with exactly one token for each row of a model's embedding.
type Fitted struct {
	Vocabulary model.Vocabulary
	// Metadata holds the tokenizer.ggml keys of a GGUF file.
	Metadata []gguf.Entry
	// ChatTemplate is nil for a model without one.
	ChatTemplate *model.ChatTemplate
	Warnings     []string
}

// Fit pads or cuts the vocabulary to the model and settles its special tokens. It uses the Tokenizer up.
func (t *Tokenizer) Fit(m Model) (*Fitted, error) {
	f := &Fitted{ChatTemplate: t.chatTemplate}
	if err := t.resize(m.Rows, f); err != nil {
		return nil, err
	}
	t.settleSplitter(m, f)
	t.settleLeadingSpace(m)
	if err := t.settleFrame(m); err != nil {
		return nil, err
	}
	if m.Pooling == "" {
		t.rules.Ends = t.ends(m)
		if len(t.rules.Ends) == 0 {
			return nil, fault.New(fault.InvalidModel, "The model names no end token that is in its vocabulary.").
				WithHint("Set eos_token_id in config.json.")
		}
	}
	if m.Pooling == model.PoolLast && len(m.Padding) > 0 {
		t.rules.Padding = &m.Padding[0]
		if slices.Equal(t.rules.Suffix, m.Padding) {
			t.rules.Suffix = nil
		}
	}
	t.listAdded()
	if err := t.checkAdded(); err != nil {
		return nil, err
	}
	if t.splitter == tekkenSplitter {
		texts, kinds, _ := t.columns()
		t.rules.Tekken = tekken.Table{Tokens: texts, Kinds: kinds, Merges: t.merges}.Digest()
	}
	f.Vocabulary, f.Metadata = t.rules, t.metadata(m)
	return f, nil
}

func (t *Tokenizer) resize(rows int, f *Fitted) error {
	var dropped []string
	for _, tok := range t.tokens[min(rows, len(t.tokens)):] {
		if tok.kind == normal || tok.kind == rawByte {
			return fault.New(fault.InvalidModel, "The tokenizer has %d tokens, but the model's embedding has only %d rows.", len(t.tokens), rows).
				WithHint("Use the tokenizer that the model was trained with.")
		}
		if tok.text != "" {
			dropped = append(dropped, tok.text)
			delete(t.ids, tok.text)
		}
	}
	if len(dropped) > 0 {
		f.Warnings = append(f.Warnings, fmt.Sprintf("The embedding has no row for %d of the tokenizer's added tokens, which count as plain text: %.200s.",
			len(dropped), strings.Join(dropped, ", ")))
	}
	t.tokens = append(t.tokens, make([]token, max(rows-len(t.tokens), 0))...)[:rows]
	return nil
}

func (t *Tokenizer) settleSplitter(m Model, f *Fitted) {
	_, hasTekkenControls := t.ids["[INST]"]
	switch {
	case t.algorithm != byteLevel:
	case t.splitter == "" && strings.HasPrefix(m.Family, "qwen"):
		t.splitter, t.rules.NFC = "qwen2", true
	case t.splitter == "":
		t.splitter = "gpt-2"
	case (t.splitter == llama3Splitter || t.splitter == llama3MergingSplitter) && strings.HasPrefix(m.Family, "mistral") && hasTekkenControls:
		t.splitter = tekkenSplitter
		f.Warnings = append(f.Warnings, "tokenizer.json has the faulty pre-tokenizer pattern of many Mistral Small fine-tunes. "+
			"Mistral's own is used, as in transformers with fix_mistral_regex=True.")
	}
}

// settleLeadingSpace follows transformers where it lets the config overrule tokenizer.json.
func (t *Tokenizer) settleLeadingSpace(m Model) {
	switch c := &t.config; {
	case t.algorithm == sentencePiece && m.Family == "llama" && strings.HasPrefix(c.Class, "LlamaTokenizer"):
		t.rules.LeadingSpace = c.leadingSpace(true, model.SpaceEach)
	case t.splitter == "gpt-2" && orDefault(c.AddPrefixSpace, false):
		t.rules.LeadingSpace = model.SpaceEach
	}
}

// settleFrame fixes the tokens around every input. A prompt gets none at its end: the reply goes there.
func (t *Tokenizer) settleFrame(m Model) error {
	switch {
	case (t.algorithm == wordPiece) != (m.Pooling == model.PoolFirst):
		return unsupported("The tokenizer is not of the kind that a %.40s model has.", m.Family)
	case t.algorithm == wordPiece:
		t.rules.Prefix, t.rules.Suffix = t.role("cls_token"), t.role("sep_token")
		if len(t.rules.Prefix)+len(t.rules.Suffix)+len(t.role("unk_token")) < 3 {
			return invalid("The WordPiece vocabulary lacks one of [CLS], [SEP] and [UNK].")
		}
	case !t.framed:
		if orDefault(t.config.AddBOS, false) {
			t.rules.Prefix = t.bos(m)
		}
		if t.config.AddEOS {
			t.rules.Suffix = t.role("eos_token")
		}
	}
	t.rules.Prefix, t.rules.Suffix = t.inRange(t.rules.Prefix), t.inRange(t.rules.Suffix)
	if m.Pooling == "" {
		t.rules.Suffix = nil
	}
	return nil
}

// role returns the id of the token with a role, or nothing.
func (t *Tokenizer) role(name string) []int32 {
	if id, known := t.ids[t.roles[name]]; known {
		return []int32{id}
	}
	return nil
}

func (t *Tokenizer) bos(m Model) []int32 {
	ids := t.inRange(slices.Concat(t.role("bos_token"), m.BOS))
	return ids[:min(len(ids), 1)]
}

func (t *Tokenizer) inRange(ids []int32) []int32 {
	var kept []int32
	for _, id := range ids {
		if id >= 0 && int(id) < len(t.tokens) {
			kept = append(kept, id)
		}
	}
	return kept
}

// endTexts are the tokens that the engine takes for ends by their text, whatever a config says.
const endTexts = "<|endoftext|> <|end_of_text|> <|im_end|> <|eot_id|> <|eom_id|> <|end|> <end_of_turn>"

func (t *Tokenizer) ends(m Model) []int32 {
	all := t.inRange(slices.Concat(t.role("eos_token"), m.Ends))
	for text := range strings.FieldsSeq(endTexts) {
		if id, known := t.ids[text]; known {
			t.tokens[id].kind = control
			all = append(all, id)
		}
	}
	var ends []int32
	seen := map[int32]bool{}
	for _, id := range all {
		if t.tokens[id].kind == userDefined {
			t.tokens[id].kind = control
		}
		if !seen[id] {
			ends, seen[id] = append(ends, id), true
		}
	}
	return ends
}

func (t *Tokenizer) listAdded() {
	v := &t.rules
	v.Controls = map[string]int32{}
	for i, tok := range t.tokens {
		id := int32(i)
		switch {
		case tok.text == "" || t.ids[tok.text] != id:
			continue
		case tok.kind == control || tok.kind == unknown:
			v.Controls[tok.text] = id
		case tok.kind == userDefined:
			if v.Literals == nil {
				v.Literals = map[string]int32{}
			}
			v.Literals[tok.text] = id
		}
		if tok.stripsLeft {
			v.StripsLeft = append(v.StripsLeft, id)
		}
		if tok.stripsRight {
			v.StripsRight = append(v.StripsRight, id)
		}
	}
}

func (t *Tokenizer) checkAdded() error {
	if n := len(t.rules.Controls) + len(t.rules.Literals); n > maxAdded {
		return exceeded("The tokenizer has %d added tokens, and the limit is %d.", n, maxAdded)
	}
	for id, tok := range t.tokens {
		if len(tok.text) > maxAddedBytes && tok.kind != normal && tok.kind != unused {
			return exceeded("The added token %d has %d bytes, and the limit is %d.", id, len(tok.text), maxAddedBytes)
		}
	}
	return nil
}
