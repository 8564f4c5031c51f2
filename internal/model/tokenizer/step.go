package tokenizer

import "strings"

// step is a normalizer, pre-tokenizer or post-processor of tokenizer.json, with the fields of all
// the types that we know.
type step struct {
	Type          string  `json:"type"`
	Normalizers   []*step `json:"normalizers"`
	PreTokenizers []*step `json:"pretokenizers"`
	Processors    []*step `json:"processors"`

	Pattern struct {
		String string
		Regex  string
	} `json:"pattern"`
	Behavior string `json:"behavior"`
	Invert   bool   `json:"invert"`
	Content  string `json:"content"`
	Prepend  string `json:"prepend"`

	Replacement      string `json:"replacement"`
	PrependScheme    string `json:"prepend_scheme"`
	AddPrefixSpace   *bool  `json:"add_prefix_space"`
	UseRegex         *bool  `json:"use_regex"`
	IndividualDigits bool   `json:"individual_digits"`

	Lowercase    *bool `json:"lowercase"`
	StripAccents *bool `json:"strip_accents"`
	Chinese      *bool `json:"handle_chinese_chars"`

	Single []struct {
		SpecialToken *struct {
			ID string `json:"id"`
		}
	} `json:"single"`
	SpecialTokens map[string]struct {
		IDs []int32 `json:"ids"`
	} `json:"special_tokens"`
}

// flatten lists the steps of nested sequences in order.
func (s *step) flatten() []*step {
	if s == nil {
		return nil
	}
	if s.Type != "Sequence" {
		return []*step{s}
	}
	var steps []*step
	for _, children := range [][]*step{s.Normalizers, s.PreTokenizers, s.Processors} {
		for _, child := range children {
			steps = append(steps, child.flatten()...)
		}
	}
	return steps
}

// describe returns the types of the steps, such as "Split, ByteLevel".
func describe(steps []*step) string {
	if len(steps) == 0 {
		return "none"
	}
	types := make([]string, len(steps))
	for i, s := range steps {
		types[i] = s.Type
	}
	return strings.Join(types, ", ")
}
