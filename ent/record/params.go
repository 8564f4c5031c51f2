// Package record holds the plain values that rows keep as JSON. Their keys are a data format: add to
// them, and never rename one.
package record

import "encoding/json"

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
	// RepetitionPenalty is off at 1.
	RepetitionPenalty float64 `json:"repetitionPenalty"`
	// TrimUnfinished takes a reply that MaxOutputTokens has cut back to its last whole sentence or line.
	TrimUnfinished bool `json:"trimUnfinished"`
}

// UnmarshalJSON turns off the settings that a stored row does not have.
func (p *GenerationParams) UnmarshalJSON(data []byte) error {
	type fields GenerationParams
	if p.RepetitionPenalty == 0 {
		p.RepetitionPenalty = 1
	}
	return json.Unmarshal(data, (*fields)(p))
}
