package model

import "context"

// Vocabulary holds the facts about a tokenizer that an engine's plain tokenization leaves out.
type Vocabulary struct {
	// Controls maps the text of each control token to its id.
	Controls map[string]int32 `json:"controls"`
	// Prefix opens every sequence: a BOS token or BERT's [CLS], where the tokenizer adds one.
	Prefix []int32 `json:"prefix,omitempty"`
	// Suffix closes a classifier's input, as BERT's [SEP] does. It is empty for a model that writes text.
	Suffix []int32 `json:"suffix,omitempty"`
	// Ends holds every token that ends a reply.
	Ends []int32 `json:"ends,omitempty"`
}

// Segment is a stretch of a prompt.
type Segment struct {
	Text string
	// Template is set for a template's own text, the only place where control tokens count as such.
	Template bool
}

// Tokenizer turns plain text into ids. It adds no token and reads no control token.
type Tokenizer interface {
	Tokenize(ctx context.Context, text string) ([]int32, error)
}
