package model

// Info is what the rest of the product needs to know of a checkpoint. It is stored as JSON with the
// artifact, so its keys are a data format.
type Info struct {
	// Architecture is the class that config.json names, such as "LlamaForCausalLM".
	Architecture string `json:"architecture"`
	// Parameters counts the weights, tied ones once.
	Parameters int64 `json:"parameters"`
	// ContextTokens is the longest sequence that the model has positions for.
	ContextTokens int `json:"contextTokens"`

	// The shape, from which memory is estimated.
	Layers         int `json:"layers"`
	HiddenSize     int `json:"hiddenSize"`
	Heads          int `json:"heads"`
	KVHeads        int `json:"kvHeads"`
	HeadSize       int `json:"headSize"`
	VocabularySize int `json:"vocabularySize"`
	// Each layer of a mixture has so many Experts, and sends a token through ActiveExperts of them. ExpertSize is
	// the width of each one's feed-forward block.
	Experts       int `json:"experts,omitempty"`
	ActiveExperts int `json:"activeExperts,omitempty"`
	ExpertSize    int `json:"expertSize,omitempty"`

	// Pooling is empty for a model that writes text, and set for a sequence classifier or a backbone.
	Pooling Pooling `json:"pooling,omitempty"`
	// Labels names a classifier's outputs in order.
	Labels []string `json:"labels,omitempty"`
	// MultiLabel is set when they do not exclude one another. Older artifacts have it in their head alone.
	MultiLabel bool `json:"multiLabel,omitempty"`
	// EndToken is the text of the token that trainers append to the input of a classifier that reads its last token.
	EndToken string `json:"endToken,omitempty"`

	// NeedsLlamaServer names what the built-in engine lacks for a GGUF model, such as "the architecture granite".
	NeedsLlamaServer string `json:"needsLlamaServer,omitempty"`

	Vocabulary Vocabulary `json:"vocabulary"`

	// Base is set on the artifact of an adapter.
	Base *Base `json:"base,omitempty"`
}

// Base is the pinned model that an adapter is merged into.
type Base struct {
	Repo      string `json:"repo"`
	Revision  string `json:"revision"`
	Subfolder string `json:"subfolder,omitempty"`
}

// IsClassifier reports whether the model scores text and writes none.
func (i Info) IsClassifier() bool { return i.Pooling != "" }

// Pooling names the tokens whose hidden state a head reads.
type Pooling string

// The poolings.
const (
	PoolFirst Pooling = "first"
	PoolLast  Pooling = "last"
	// PoolMean averages over a reply. It marks a backbone, whose head is learned here and is no part of the checkpoint.
	PoolMean Pooling = "mean"
)
