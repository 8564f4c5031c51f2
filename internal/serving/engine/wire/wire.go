// Package wire holds the JSON bodies of the part of llama-server's protocol that Tiltyard uses. The
// client and the built-in engine share them.
package wire

// MaxCandidates is the most candidates, or classifier inputs, in one request.
const MaxCandidates = 1024

// The error types that the client tells apart.
const (
	ErrorInvalid        = "invalid_request_error"
	ErrorAuthentication = "authentication_error"
	ErrorTooLarge       = "exceed_context_size_error"
	ErrorUnavailable    = "unavailable_error"
	ErrorServer         = "server_error"
	// ErrorOverloaded comes from the built-in engine only.
	ErrorOverloaded = "overloaded_error"
)

// CacheFull is in the message with which llama-server fails all requests in flight when its cache has no room.
const CacheFull = "Context size has been exceeded"

// The reasons for which a candidate ends.
const (
	StopEnd   = "eos"
	StopWord  = "word"
	StopLimit = "limit"
)

// Error is a refusal or a failure. Code is an HTTP status.
type Error struct {
	Code    int    `json:"code"`
	Type    string `json:"type"`
	Message string `json:"message"`
}

// Error returns the message.
func (e *Error) Error() string { return e.Message }

// Failure is the body of every response that is not a success.
type Failure struct {
	Error *Error `json:"error"`
}

// Props answers GET /props.
type Props struct {
	// Slots is the most candidates that one request may ask for.
	Slots int `json:"total_slots"`
	// BuiltIn is set by the built-in engine.
	BuiltIn bool `json:"tiltyard"`
	// Slot comes from llama-server only.
	Slot struct {
		// Tokens is the longest sequence: the cache's size, or the model's positions if those are fewer.
		Tokens int `json:"n_ctx"`
	} `json:"default_generation_settings,omitzero"`
}

// Threads is the body of POST /threads, which only the built-in engine has.
type Threads struct {
	Threads int `json:"threads"`
}

// TokenizeRequest is the body of POST /tokenize. Tiltyard sets neither flag.
type TokenizeRequest struct {
	Content      string `json:"content"`
	AddSpecial   bool   `json:"add_special"`
	ParseSpecial bool   `json:"parse_special"`
}

// Tokens answers POST /tokenize, and is the body of llama-server's POST /detokenize.
type Tokens struct {
	Tokens []int32 `json:"tokens"`
}

// Content answers llama-server's POST /detokenize.
type Content struct {
	Content string `json:"content"`
}

// EmbeddingRequest is the body of POST /embedding. Normalize -1 leaves the states as they are.
type EmbeddingRequest struct {
	Content   [][]int32 `json:"content"`
	Normalize int       `json:"embd_normalize"`
	// MeanFrom is how many of each input's first tokens are left out of a mean. Only the built-in engine knows it.
	MeanFrom int `json:"mean_from,omitempty"`
}

// Embedding is an element of the answer to POST /embedding. With pooling it has one row.
type Embedding struct {
	Index int         `json:"index"`
	Rows  [][]float32 `json:"embedding"`
}

// CompletionRequest is the body of POST /completion.
type CompletionRequest struct {
	Prompt           []int32  `json:"prompt"`
	Candidates       int      `json:"n_cmpl"`
	MaxTokens        int      `json:"n_predict"`
	Temperature      float64  `json:"temperature"`
	TopK             int      `json:"top_k"`
	TopP             float64  `json:"top_p"`
	MinP             float64  `json:"min_p"`
	PresencePenalty  float64  `json:"presence_penalty"`
	FrequencyPenalty float64  `json:"frequency_penalty"`
	RepeatPenalty    float64  `json:"repeat_penalty,omitempty"`
	Stop             []string `json:"stop,omitempty"`
	Seed             *uint32  `json:"seed,omitempty"`
	Stream           bool     `json:"stream"`
	// TopLogProbs asks for that many of the likeliest tokens at each step.
	TopLogProbs int `json:"n_probs,omitempty"`

	// Ends, for the built-in engine, holds more tokens that end a reply.
	Ends []int32 `json:"end_tokens,omitempty"`

	// These make llama-server behave as the built-in engine does, which ignores them.
	Samplers        []string `json:"samplers,omitempty"`
	PenaltyWindow   int      `json:"repeat_last_n,omitempty"`
	PreservedTokens []string `json:"preserved_tokens,omitempty"`
	Grammar         string   `json:"grammar,omitempty"`
}

// Completion is one candidate, or one event of a stream. POST /completion answers with one for a
// single candidate and with an array for more.
type Completion struct {
	Index   int    `json:"index"`
	Content string `json:"content"`
	// Stop is set on a whole candidate and on a stream's last event.
	Stop     bool   `json:"stop"`
	StopType string `json:"stop_type,omitempty"`
	// StoppingWord comes from llama-server only.
	StoppingWord string `json:"stopping_word,omitempty"`
	Tokens       int    `json:"tokens_predicted"`
	Steps        []Step `json:"completion_probabilities,omitempty"`
	// MeanLogProb comes from the built-in engine only.
	MeanLogProb *float64 `json:"mean_logprob,omitempty"`
	Timings     Timings  `json:"timings,omitzero"`
	// Error ends a stream that failed after it began.
	Error *Error `json:"error,omitempty"`
}

// Timings says what a request cost.
type Timings struct {
	// Reused counts the prompt's tokens that came from the cache.
	Reused int `json:"cache_n"`
}

// Step is a sampled token with the likeliest ones in its place.
type Step struct {
	LogProb
	Top []LogProb `json:"top_logprobs"`
}

// LogProb is a token's log-probability before any sampling setting.
type LogProb struct {
	ID    int32   `json:"id"`
	Value float64 `json:"logprob"`
}
