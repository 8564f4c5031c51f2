package remote

// Role is the author of a message.
type Role string

// The roles that every server knows.
const (
	System    Role = "system"
	User      Role = "user"
	Assistant Role = "assistant"
)

// Message is one turn.
type Message struct {
	Role    Role   `json:"role"`
	Content string `json:"content"`
}

// Request asks for the next message. A nil or zero setting is left to the server.
type Request struct {
	Messages    []Message
	Temperature *float64
	// AnyTemperature accepts the server's own temperature when it refuses this one, as reasoning
	// models do. Without it the refusal is a fault.
	AnyTemperature   bool
	TopP             *float64
	PresencePenalty  float64
	FrequencyPenalty float64
	MaxTokens        int
	// Stop ends the reply before the first of these texts, whether or not the server honors them.
	Stop []string
	Seed *uint32
	// OnText receives the text piece by piece. The pieces add up to the reply's text, and none holds
	// part of a stop word.
	OnText func(piece string)
}

// Reply is the server's answer.
type Reply struct {
	Text string
	// Truncated is set when MaxTokens ended the reply.
	Truncated bool
	// InputTokens and OutputTokens are zero when the server does not count.
	InputTokens, OutputTokens int
}

// quirk is a set of ways in which a server departs from the common protocol.
type quirk uint32

const (
	wantsCompletionTokens quirk = 1 << iota
	refusesStop
	refusesTemperature
)

// maxStopWords is OpenAI's limit. Further words cost at most some tokens that are then cut off.
const maxStopWords = 4

type wireRequest struct {
	Model               string    `json:"model"`
	Messages            []Message `json:"messages"`
	Temperature         *float64  `json:"temperature,omitempty"`
	TopP                *float64  `json:"top_p,omitempty"`
	PresencePenalty     float64   `json:"presence_penalty,omitempty"`
	FrequencyPenalty    float64   `json:"frequency_penalty,omitempty"`
	MaxTokens           int       `json:"max_tokens,omitempty"`
	MaxCompletionTokens int       `json:"max_completion_tokens,omitempty"`
	Stop                []string  `json:"stop,omitempty"`
	Seed                *uint32   `json:"seed,omitempty"`
	Stream              bool      `json:"stream,omitempty"`
}

func (r Request) wire(model string, known quirk) wireRequest {
	w := wireRequest{
		Model: model, Messages: r.Messages, Temperature: r.Temperature, TopP: r.TopP,
		PresencePenalty: r.PresencePenalty, FrequencyPenalty: r.FrequencyPenalty,
		MaxTokens: r.MaxTokens, Stop: r.Stop[:min(len(r.Stop), maxStopWords)], Seed: r.Seed, Stream: r.OnText != nil,
	}
	if known&wantsCompletionTokens != 0 {
		w.MaxTokens, w.MaxCompletionTokens = 0, r.MaxTokens
	}
	if known&refusesStop != 0 {
		w.Stop = nil
	}
	if known&refusesTemperature != 0 && r.AnyTemperature {
		w.Temperature = nil
	}
	return w
}
