package main

import (
	"encoding/json"
	"strings"

	"github.com/tiltyard/tiltyard/internal/client"
	"github.com/tiltyard/tiltyard/internal/settings"
)

// SubmissionFlags are those of submit and resubmit. Their json tags are the API's names.
type SubmissionFlags struct {
	File string `short:"f" placeholder:"FILE" json:"-" help:"Settings in JSON or YAML, or - for standard input. Flags go before them."`

	Revision        *string                 `placeholder:"REF" json:"revision,omitempty" help:"A branch, tag or commit."`
	Subfolder       *string                 `placeholder:"PATH" json:"subfolder,omitempty" help:"The folder of the repo that holds the model."`
	GGUF            *string                 `placeholder:"NAME" json:"ggufFile,omitempty" help:"One of several GGUF models: its file, or a word of that name such as Q4_K_M."`
	BaseRepo        *string                 `name:"base" aliases:"base-repo" placeholder:"REPO" json:"baseRepo,omitempty" help:"The model that a LoRA adapter is merged into. By default the one that it names."`
	BaseRevision    *string                 `placeholder:"REF" json:"baseRevision,omitempty" help:"A branch, tag or commit of that base."`
	HubToken        *string                 `placeholder:"TOKEN" env:"TILTYARD_SUBMIT_TOKEN" json:"hubToken,omitempty" help:"A Hub token that may read a private or gated repo. The server keeps it, encrypted."`
	Private         *bool                   `negatable:"" json:"private,omitempty" help:"Hide it from others and from public battles."`
	Unlisted        *bool                   `negatable:"" json:"unlisted,omitempty" help:"Keep it out of the pool and off the leaderboard."`
	ModelName       *string                 `aliases:"name" placeholder:"NAME" json:"modelName,omitempty" help:"Your name for it."`
	DisplayName     *string                 `placeholder:"NAME" json:"displayName,omitempty" help:"The name to show."`
	ModelGroup      *string                 `placeholder:"NAME" json:"modelGroup,omitempty" help:"Groups the variants of one model."`
	Quantization    *client.Quantization    `placeholder:"TYPE" json:"quantization,omitempty" help:"f16, q8_0, q6_k or q4_k_m."`
	RewardRepo      *string                 `placeholder:"REPO" json:"rewardRepo,omitempty" help:"The classifier or learned reward that ranks its candidates, or likelihood for none."`
	RewardLabel     *string                 `placeholder:"LABEL" json:"rewardLabel,omitempty" help:"The classifier's label that is the reward."`
	RewardDirection *client.RewardDirection `placeholder:"WAY" json:"rewardDirection,omitempty" help:"maximize or minimize that label."`
	RewardEndToken  *bool                   `negatable:"" json:"rewardEndToken,omitempty" help:"Read a decoder reward model at an end token after the reply."`
	IdempotencyKey  *string                 `placeholder:"TEXT" json:"idempotencyKey,omitempty" help:"Makes it harmless to run the same command again."`

	Sampling  samplingFlags  `embed:"" group:"Sampling" json:"generationParams,omitzero"`
	Formatter formatterFlags `embed:"" group:"Prompt format" json:"formatter,omitzero"`
}

type samplingFlags struct {
	Temperature       *float64  `placeholder:"X" json:"temperature,omitempty" help:"0 to 5."`
	TopP              *float64  `placeholder:"X" json:"topP,omitempty" help:"Above 0 to 1."`
	MinP              *float64  `placeholder:"X" json:"minP,omitempty" help:"0 to 1."`
	TopK              *int      `placeholder:"N" json:"topK,omitempty" help:"0 for all tokens."`
	PresencePenalty   *float64  `placeholder:"X" json:"presencePenalty,omitempty" help:"-2 to 2."`
	FrequencyPenalty  *float64  `placeholder:"X" json:"frequencyPenalty,omitempty" help:"-2 to 2."`
	RepetitionPenalty *float64  `placeholder:"X" json:"repetitionPenalty,omitempty" help:"0.5 to 5, where 1 is off."`
	Stop              []escaped `xor:"stop" sep:"none" placeholder:"TEXT" json:"stoppingWords,omitzero" help:"A stopping word, in which \\n is a line break. Repeat the flag for more."`
	NoStop            bool      `xor:"stop" json:"-" help:"Have no stopping word at all."`
	MaxInputTokens    *int      `placeholder:"N" json:"maxInputTokens,omitempty" help:"The prompt is cut to so many tokens."`
	BestOf            *int      `placeholder:"N" json:"bestOf,omitempty" help:"The candidates that a reply is picked from."`
	MaxOutputTokens   *int      `placeholder:"N" json:"maxOutputTokens,omitempty" help:"The longest reply."`
	TrimUnfinished    *bool     `negatable:"" json:"trimUnfinished,omitempty" help:"Take a reply that is cut back to its last whole sentence or line."`
}

// MarshalJSON writes --no-stop as the empty list.
func (f samplingFlags) MarshalJSON() ([]byte, error) {
	type fields samplingFlags
	if f.NoStop {
		f.Stop = []escaped{}
	}
	return json.Marshal(fields(f))
}

type formatterFlags struct {
	Preset            *client.FormatterPreset `placeholder:"NAME" json:"preset,omitempty" help:"model (the repo's own chat template), pygmalion, vicuna, chatml, llama3, mistral or gemma."`
	MemoryTemplate    *escaped                `placeholder:"TEXT" json:"memoryTemplate,omitempty" help:"Opens the prompt, with {memory}. In each template \\n is a line break."`
	PromptTemplate    *escaped                `placeholder:"TEXT" json:"promptTemplate,omitempty" help:"Follows it, with the example {prompt}."`
	BotTemplate       *escaped                `placeholder:"TEXT" json:"botTemplate,omitempty" help:"Each {message} of the bot."`
	UserTemplate      *escaped                `placeholder:"TEXT" json:"userTemplate,omitempty" help:"Each {message} of the user."`
	ResponseTemplate  *escaped                `placeholder:"TEXT" json:"responseTemplate,omitempty" help:"Ends the prompt."`
	TruncateByMessage *bool                   `negatable:"" json:"truncateByMessage,omitempty" help:"Drop old messages whole."`
}

// escaped is text from a shell, in which a line break is hard to type.
type escaped string

func (e escaped) MarshalText() ([]byte, error) {
	return []byte(strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\t`, "\t").Replace(string(e))), nil
}

// fill sets an input of the API from the file, and then from the flags that were given.
func (f *SubmissionFlags) fill(input any) error {
	if f.File != "" {
		if err := settings.ReadInto(f.File, input); err != nil {
			return err
		}
	}
	given, err := json.Marshal(f)
	if err != nil {
		return err
	}
	return json.Unmarshal(given, input)
}
