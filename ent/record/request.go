package record

import (
	"cmp"

	"github.com/tiltyard/tiltyard/internal/prompt"
)

// Request is what a developer asked for, before any default. A resubmit starts from it, so that
// what was left to the model or the operator is left to them again. It holds no secret.
type Request struct {
	ModelRepo        string                `json:"modelRepo,omitempty"`
	Revision         *string               `json:"revision,omitempty"`
	Subfolder        *string               `json:"subfolder,omitempty"`
	GGUFFile         *string               `json:"ggufFile,omitempty"`
	Private          *bool                 `json:"private,omitempty"`
	Unlisted         *bool                 `json:"unlisted,omitempty"`
	BaseRepo         *string               `json:"baseRepo,omitempty"`
	BaseRevision     *string               `json:"baseRevision,omitempty"`
	ModelName        *string               `json:"modelName,omitempty"`
	DisplayName      *string               `json:"displayName,omitempty"`
	ModelGroup       *string               `json:"modelGroup,omitempty"`
	Quantization     *string               `json:"quantization,omitempty"`
	RewardRepo       *string               `json:"rewardRepo,omitempty"`
	RewardRevision   *string               `json:"rewardRevision,omitempty"`
	RewardLabel      *string               `json:"rewardLabel,omitempty"`
	RewardDirection  *RewardDirection      `json:"rewardDirection,omitempty"`
	RewardEndToken   *bool                 `json:"rewardEndToken,omitempty"`
	RewardTokens     *int                  `json:"rewardTokens,omitempty"`
	GenerationParams GenerationParamsInput `json:"generationParams,omitzero"`
	Formatter        FormatterInput        `json:"formatter,omitzero"`
	RewardFormatter  FormatterInput        `json:"rewardFormatter,omitzero"`
}

// GenerationParamsInput holds the sampling settings that were given.
type GenerationParamsInput struct {
	Temperature      *float64 `json:"temperature,omitempty"`
	TopP             *float64 `json:"topP,omitempty"`
	MinP             *float64 `json:"minP,omitempty"`
	TopK             *int     `json:"topK,omitempty"`
	PresencePenalty  *float64 `json:"presencePenalty,omitempty"`
	FrequencyPenalty *float64 `json:"frequencyPenalty,omitempty"`
	// StoppingWords is nil when not given, and empty for no stop word at all.
	StoppingWords   []string `json:"stoppingWords,omitzero"`
	MaxInputTokens  *int     `json:"maxInputTokens,omitempty"`
	BestOf          *int     `json:"bestOf,omitempty"`
	MaxOutputTokens *int     `json:"maxOutputTokens,omitempty"`

	RepetitionPenalty *float64 `json:"repetitionPenalty,omitempty"`
	TrimUnfinished    *bool    `json:"trimUnfinished,omitempty"`
}

// FormatterInput holds a preset and the templates that replace its own.
type FormatterInput struct {
	Preset            *prompt.Preset `json:"preset,omitempty"`
	MemoryTemplate    *string        `json:"memoryTemplate,omitempty"`
	PromptTemplate    *string        `json:"promptTemplate,omitempty"`
	BotTemplate       *string        `json:"botTemplate,omitempty"`
	UserTemplate      *string        `json:"userTemplate,omitempty"`
	ResponseTemplate  *string        `json:"responseTemplate,omitempty"`
	TruncateByMessage *bool          `json:"truncateByMessage,omitempty"`
}

// HasTemplates reports whether any template was given.
func (f FormatterInput) HasTemplates() bool {
	return cmp.Or(f.MemoryTemplate, f.PromptTemplate, f.BotTemplate, f.UserTemplate, f.ResponseTemplate) != nil
}
