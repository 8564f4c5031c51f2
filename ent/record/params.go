// Package record holds the plain values that rows keep as JSON. Their keys are a data format: add to
// them, and never rename one.
package record

// GenerationParams are a submission's sampling settings.
type GenerationParams struct {
	Temperature      float64  `json:"temperature"`
	TopP             float64  `json:"topP"`
	MinP             float64  `json:"minP"`
	TopK             int      `json:"topK"`
	PresencePenalty  float64  `json:"presencePenalty"`
	FrequencyPenalty float64  `json:"frequencyPenalty"`
	StoppingWords    []string `json:"stoppingWords"`
	MaxInputTokens   int      `json:"maxInputTokens"`
	BestOf           int      `json:"bestOf"`
	MaxOutputTokens  int      `json:"maxOutputTokens"`
}
