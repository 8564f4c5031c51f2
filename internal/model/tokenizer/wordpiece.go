package tokenizer

import (
	"cmp"
	"strings"

	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/folder"
)

const (
	subwordPrefix        = "##"
	defaultMaxWordLength = 100
)

func (t *Tokenizer) defineWordPiece(d *definition) error {
	steps := append(d.Normalizer.flatten(), d.PreTokenizer.flatten()...)
	if describe(steps) != "BertNormalizer, BertPreTokenizer" || !orDefault(steps[0].Chinese, true) || d.Model.SubwordPrefix != subwordPrefix {
		return unsupported("The WordPiece tokenizer prepares text in another way than BERT's (%.80s).", describe(steps))
	}
	t.setWordPiece(steps[0].Lowercase, steps[0].StripAccents, cmp.Or(d.Model.MaxWordLength, defaultMaxWordLength))
	return nil
}

func (t *Tokenizer) readWordList(data []byte) error {
	lines, err := folder.Lines(wordPieceFile, data)
	if err != nil {
		return err
	}
	for id, line := range lines {
		// No word holds a space, so any around one is an editor's.
		if err := t.put(id, token{text: strings.Trim(line, " \t"), kind: normal}); err != nil {
			return err
		}
	}
	t.setWordPiece(nil, nil, defaultMaxWordLength)
	return nil
}

// setWordPiece lets the config overrule the definition, as transformers does.
func (t *Tokenizer) setWordPiece(lowercase, stripAccents *bool, maxWordLength int) {
	t.algorithm = wordPiece
	lower := orDefault(cmp.Or(t.config.Lowercase, lowercase), true)
	t.rules.WordPiece = &model.WordPiece{
		Lowercase:     lower,
		StripAccents:  orDefault(cmp.Or(t.config.StripAccents, stripAccents), lower),
		MaxWordLength: maxWordLength,
	}
	for _, role := range []string{"unk", "cls", "sep", "pad", "mask"} {
		t.roles[role+"_token"] = cmp.Or(t.roles[role+"_token"], "["+strings.ToUpper(role)+"]")
	}
}

// respellWordPiece writes a token as the engine wants it: the start of a word is marked, not the rest.
func respellWordPiece(text string) string {
	text = model.ShieldWordPiece(text)
	if rest, continues := strings.CutPrefix(text, subwordPrefix); continues && rest != "" {
		return rest
	}
	return spaceMark + text
}
