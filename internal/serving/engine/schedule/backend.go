package schedule

import "time"

// Token is one entry of a batch.
type Token struct {
	ID       int32
	Position int
	Sequence int
	// Output is set when the token's logits or state are wanted.
	Output bool
}

// Backend is a model with a cache of cells, one for each decoded token, that sequences can share.
type Backend interface {
	// Decode runs the model over a batch and adds its tokens to the cache.
	Decode(batch []Token) error
	// Output returns what the last batch gave for its token at index.
	Output(index int) []float32
	// CanShare reports whether another sequence could go on from this one's first length tokens.
	CanShare(sequence, length int) bool
	// Share makes the first length tokens of source the start of the empty sequence target.
	Share(source, target, length int)
	// Drop empties a sequence, and frees the cells that no other holds.
	Drop(sequence int)
	// LastProgress returns when a Decode last got further. It is called from other goroutines.
	LastProgress() time.Time
}
