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
	// Padding is the token that a classifier which reads its last token passes over, if it has one.
	Padding *int32 `json:"padding,omitempty"`

	// Literals maps added tokens that are no control tokens, and so count in any text, to their ids.
	// The engine would find them too, but blind to the rules below and in quadratic time.
	Literals map[string]int32 `json:"literals,omitempty"`
	// StripsLeft and StripsRight list the tokens that swallow the white space on that side of them.
	StripsLeft  []int32 `json:"stripsLeft,omitempty"`
	StripsRight []int32 `json:"stripsRight,omitempty"`

	// NFC is set when text is brought into Unicode's composed form first.
	NFC bool `json:"nfc,omitempty"`
	// LeadingSpace says which stretches of text between tokens get a space in front.
	LeadingSpace LeadingSpace `json:"leadingSpace,omitempty"`
	// WordPiece is set for a tokenizer of BERT's kind.
	WordPiece *WordPiece `json:"wordPiece,omitempty"`
	// Tekken is set where package tekken must tokenize in place of the engine. It is the vocabulary's digest.
	Tekken string `json:"tekken,omitempty"`
}

// LeadingSpace is a rule by which a tokenizer lets the first word of a text look like any other.
type LeadingSpace string

// The rules. The empty one adds no space.
const (
	// SpaceFirst adds one at the very start, unless there is one.
	SpaceFirst LeadingSpace = "first"
	// SpaceEach also adds one after each added token, unless there is one.
	SpaceEach LeadingSpace = "each"
	// SpaceForced is SpaceEach that adds one even where there is one.
	SpaceForced LeadingSpace = "forced"
)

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
