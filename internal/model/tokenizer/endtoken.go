package tokenizer

import "slices"

// EndToken returns the text of the tokenizer's eos_token, or else of the first that the model's config names.
// It is empty if that text would not be read as one token. Call it after Fit.
func (t *Tokenizer) EndToken(configured []int32) string {
	ids := t.inRange(slices.Concat(t.role("eos_token"), configured))
	if len(ids) == 0 || t.tokens[ids[0]].kind == normal {
		return ""
	}
	return t.tokens[ids[0]].text
}
