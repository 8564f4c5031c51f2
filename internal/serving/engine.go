// Package serving talks to inference engines and defines the Runtime that keeps them running.
package serving

import (
	"context"

	"github.com/tiltyard/tiltyard/internal/model"
)

// Engine is a loaded model. Canceling a call's context stops its work.
type Engine interface {
	model.Tokenizer
	// Complete samples the request's candidates from one pass over its prompt.
	Complete(ctx context.Context, req Request) ([]Candidate, error)
	// Embed returns, for each input of a classifier, the final hidden state of its pooled token.
	Embed(ctx context.Context, inputs [][]int32) ([][]float32, error)
	// EmbedMean returns, for each continuation of the prefix, the mean of its own tokens' final states in a
	// backbone. None may be empty, or have more than MaxMeanTokens together with the prefix.
	EmbedMean(ctx context.Context, prefix []int32, continuations [][]int32) ([][]float32, error)
}

// Request asks for continuations of a prompt.
type Request struct {
	Prompt     []int32
	Candidates int
	MaxTokens  int

	// Temperature 0 is greedy.
	Temperature float64
	TopP        float64
	MinP        float64
	// TopK 0 is off.
	TopK int
	// RepetitionPenalty is that of transformers, which also counts the prompt's tokens. 0 and 1 are off.
	RepetitionPenalty float64
	// These penalties count generated tokens only.
	PresencePenalty  float64
	FrequencyPenalty float64

	// Stop ends a candidate before the first of these texts. One may span tokens or be a control token.
	// One that comes before any text is dropped, and the candidate goes on.
	Stop []string
	// Ends holds the model's end tokens. Without it an engine knows only those that its file names,
	// of which llama-server reads three at most.
	Ends []int32
	// Seed makes the sampling repeatable. Nil draws a new one.
	Seed *uint32
	// OnText, where Candidates is 1, receives the text piece by piece. The pieces add up to the
	// candidate's text: none holds part of a stop word or of a character.
	OnText func(piece string)
}

// Candidate is one continuation.
type Candidate struct {
	// Text is valid UTF-8 and holds neither a stop word nor a control token.
	Text string
	// Tokens counts the sampled tokens.
	Tokens int
	// MeanLogProb is the mean log-probability of those tokens under the model itself, before
	// temperature, penalties and cut-offs.
	MeanLogProb float64
	// Truncated is set when MaxTokens ended the candidate.
	Truncated bool
	// Reused counts the prompt's tokens that the engine found in its cache.
	Reused int
}

// TokenLogProb is a token with its log-probability under the model itself.
type TokenLogProb struct {
	ID      int32
	LogProb float64
}
