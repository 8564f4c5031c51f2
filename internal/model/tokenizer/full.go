package tokenizer

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"

	"github.com/tiltyard/tiltyard/internal/model/folder"
)

// definition is tokenizer.json.
type definition struct {
	Added         []addedToken `json:"added_tokens"`
	Normalizer    *step        `json:"normalizer"`
	PreTokenizer  *step        `json:"pre_tokenizer"`
	PostProcessor *step        `json:"post_processor"`
	Model         struct {
		Type          string  `json:"type"`
		Vocab         vocab   `json:"vocab"`
		Merges        []merge `json:"merges"`
		Unknown       string  `json:"unk_token"`
		ByteFallback  bool    `json:"byte_fallback"`
		IgnoreMerges  bool    `json:"ignore_merges"`
		SubwordPrefix string  `json:"continuing_subword_prefix"`
		WordSuffix    string  `json:"end_of_word_suffix"`
		MaxWordLength int     `json:"max_input_chars_per_word"`
	} `json:"model"`
}

// vocab stays empty for the list that a Unigram model has, which is then refused by its type.
type vocab map[string]int32

func (v *vocab) UnmarshalJSON(data []byte) error {
	if data[0] == '[' {
		return nil
	}
	return json.Unmarshal(data, (*map[string]int32)(v))
}

// merge is the two halves of a token with a space between them. Files have that form, or a pair.
type merge string

func (m *merge) UnmarshalJSON(data []byte) error {
	// There are up to half a million, so those with no escape skip the decoder.
	if !bytes.ContainsRune(data, '\\') {
		switch fields := bytes.Split(data, []byte(`"`)); {
		case data[0] == '"':
			*m = merge(fields[1])
			return nil
		case data[0] == '[' && len(fields) == 5:
			*m = merge(string(fields[1]) + " " + string(fields[3]))
			return nil
		}
	}
	if data[0] == '"' {
		return json.Unmarshal(data, (*string)(m))
	}
	var pair []string
	if json.Unmarshal(data, &pair) != nil || len(pair) != 2 {
		return errors.New("a merge is not a pair of tokens")
	}
	*m = merge(pair[0] + " " + pair[1])
	return nil
}

func (t *Tokenizer) readFull(data []byte) error {
	var d definition
	if err := folder.JSON(fullFile, data, &d); err != nil {
		return err
	}
	// The oldest files name no type.
	isBPE := d.Model.Type == "BPE" || d.Model.Type == "" && d.Model.Merges != nil
	isWordPiece := d.Model.Type == "WordPiece" || d.Model.Type == "" && d.Model.SubwordPrefix != ""
	if !isBPE && !isWordPiece {
		return unsupported("The tokenizer's model %.40q is not supported.", d.Model.Type)
	}
	if err := t.putVocab(d.Model.Vocab); err != nil {
		return err
	}
	if d.Model.Unknown != "" {
		t.roles["unk_token"] = d.Model.Unknown
	}
	var err error
	switch {
	case !isBPE:
		err = t.defineWordPiece(&d)
	case d.Model.SubwordPrefix != "" || d.Model.WordSuffix != "":
		err = unsupported("A BPE tokenizer that marks the parts of words is not supported.")
	case d.Model.ByteFallback && !strings.Contains(describe(d.PreTokenizer.flatten()), "ByteLevel"):
		err = t.defineSentencePiece(&d)
	default:
		err = t.defineByteLevel(&d)
	}
	for _, added := range d.Added {
		if err == nil {
			err = t.add(added)
		}
	}
	if err != nil {
		return err
	}
	return t.defineFrame(d.PostProcessor.flatten())
}

// defineFrame reads the tokens that the post-processor puts around a single sequence.
func (t *Tokenizer) defineFrame(steps []*step) error {
	for _, s := range steps {
		switch s.Type {
		case "ByteLevel":
		case "BertProcessing":
			// Fit frames the text with the tokens that have these roles.
		case "TemplateProcessing":
			side := &t.rules.Prefix
			for _, item := range s.Single {
				if item.SpecialToken == nil {
					side = &t.rules.Suffix
				} else if id, known := t.ids[item.SpecialToken.ID]; known {
					*side = append(*side, id)
				} else {
					*side = append(*side, s.SpecialTokens[item.SpecialToken.ID].IDs...)
				}
			}
			t.framed = true
		default:
			return unsupported("The tokenizer's post-processor %.40q is not supported.", s.Type)
		}
	}
	return nil
}
