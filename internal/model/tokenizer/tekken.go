package tokenizer

import (
	"fmt"
	"strings"

	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/folder"
)

// tekkenSpecials are the first control tokens of the files that list none.
const tekkenSpecials = `<unk> <s> </s> [INST] [/INST] [AVAILABLE_TOOLS] [/AVAILABLE_TOOLS] [TOOL_RESULTS] [/TOOL_RESULTS]
	[TOOL_CALLS] [IMG] <pad> [IMG_BREAK] [IMG_END] [PREFIX] [MIDDLE] [SUFFIX] [SYSTEM_PROMPT] [/SYSTEM_PROMPT] [TOOL_CONTENT]`

// A token of n bytes may have n merges of n bytes each, so both are bounded.
const (
	maxTekkenToken      = 256
	maxTekkenMergeBytes = 32 << 20
)

// tekkenJSON is tekken.json, Mistral's own form: control tokens come first, then byte strings by rank.
type tekkenJSON struct {
	Config struct {
		Pattern  string `json:"pattern"`
		Size     int    `json:"default_vocab_size"`
		Specials int    `json:"default_num_special_tokens"`
	} `json:"config"`
	Vocab []struct {
		Bytes []byte `json:"token_bytes"`
	} `json:"vocab"`
	Specials []struct {
		Text string `json:"token_str"`
	} `json:"special_tokens"`
}

func (t *Tokenizer) readTekken(data []byte) error {
	var file tekkenJSON
	if err := folder.JSON(tekkenFile, data, &file); err != nil {
		return err
	}
	t.algorithm = byteLevel
	t.splitter = splitterOfPattern(file.Config.Pattern, true)
	if t.splitter == "" {
		return unsupported("%s cuts text into words in a way that the engine does not know.", tekkenFile)
	}
	size, specials := file.Config.Size, file.Config.Specials
	if specials < 0 || size <= specials || size > MaxTokens || size-specials > len(file.Vocab) {
		return invalid("The sizes in the config of %s do not fit its vocabulary.", tekkenFile)
	}
	names := file.specialNames()
	for id := range size {
		tok := token{kind: control}
		switch {
		case id >= specials:
			tok = token{text: model.Spell(file.Vocab[id-specials].Bytes), kind: normal}
		case id < len(names):
			tok.text = names[id]
		default:
			tok.text = fmt.Sprintf("<SPECIAL_%d>", id)
		}
		if len(tok.text) > 2*maxTekkenToken {
			return invalid("The token %d of %s is longer than %d bytes.", id, tekkenFile, maxTekkenToken)
		}
		if err := t.put(id, tok); err != nil {
			return err
		}
	}
	t.roles["bos_token"], t.roles["eos_token"] = "<s>", "</s>"
	t.bosByDefault()
	return t.deriveMerges()
}

func (f *tekkenJSON) specialNames() []string {
	if f.Specials == nil {
		return strings.Fields(tekkenSpecials)
	}
	names := make([]string, len(f.Specials))
	for i, special := range f.Specials {
		names[i] = special.Text
	}
	return names
}

// deriveMerges lists every way to join two tokens into a third, in the order of the third's rank.
func (t *Tokenizer) deriveMerges() error {
	isNormal := func(text string) bool {
		id, known := t.ids[text]
		return known && t.tokens[id].kind == normal
	}
	size := 0
	for _, tok := range t.tokens {
		for i := range tok.text {
			if tok.kind == normal && isNormal(tok.text[:i]) && isNormal(tok.text[i:]) {
				t.merges = append(t.merges, tok.text[:i]+" "+tok.text[i:])
				size += len(tok.text)
			}
		}
		if size > maxTekkenMergeBytes {
			return exceeded("The tokens of %s imply more than %d MiB of merges.", tekkenFile, maxTekkenMergeBytes>>20)
		}
	}
	return nil
}

func (t *Tokenizer) bosByDefault() {
	add := orDefault(t.config.AddBOS, true)
	t.config.AddBOS = &add
}
