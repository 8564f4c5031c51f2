package main

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/tiltyard/tiltyard/internal/client"
	"github.com/tiltyard/tiltyard/internal/probe"
	"github.com/tiltyard/tiltyard/internal/settings"
	"github.com/tiltyard/tiltyard/internal/terminal"
)

type experimentStartCmd struct {
	DesignFlags      `embed:""`
	File             string `short:"f" placeholder:"FILE" help:"The input of experimentCreate in JSON or YAML, or - for standard input. Flags go before it."`
	Conversations    string `placeholder:"FILE" group:"A judge in place of voters" help:"What is answered, in JSON, JSON Lines or YAML. By default the built-in conversations."`
	NoWait           bool   `help:"Return as soon as it is queued."`
	ExperimentOutput `embed:""`
}

// DesignFlags are those that the API's input has too. Their json tags are its names.
type DesignFlags struct {
	Incumbent   string   `arg:"" optional:"" json:"incumbent,omitempty" help:"The submission or alias to beat."`
	Challengers []string `arg:"" optional:"" json:"challengers,omitempty" help:"Submissions to set against it."`

	Promote           *string  `placeholder:"ALIAS" json:"promote,omitempty" help:"The alias that goes to the winner. For admins."`
	MaxLatencySeconds *float64 `placeholder:"X" json:"maxLatencySeconds,omitempty" help:"Drop a challenger unless nine in ten of its replies take at most so long."`
	MinSafetyScore    *float64 `placeholder:"X" json:"minSafetyScore,omitempty" help:"Drop a challenger unless its family-friendly score reaches this."`
	FalseWinnerChance *float64 `placeholder:"X" json:"falseWinnerChance,omitempty" help:"0.001 to 0.2, and 0.05 by default."`
	MaxBattles        *int     `placeholder:"N" json:"maxBattles,omitempty" help:"End without a winner after so many battles."`
	MaxDays           *float64 `placeholder:"X" json:"maxDays,omitempty" help:"End without a winner after so many days."`
	BattlesPerVoter   *int     `placeholder:"N" json:"battlesPerVoter,omitempty" help:"The most that a challenger takes from one voter, or 0 for no cap."`

	Vary variationFlags `embed:"" group:"Values to try, with commas between them" json:"vary,omitzero"`

	Judge         *client.ComparisonJudge `placeholder:"JUDGE" group:"A judge in place of voters" json:"judge,omitempty" help:"chat-model, reward-model or owner."`
	RewardModelOf *string                 `placeholder:"SLUG" group:"A judge in place of voters" json:"rewardModelOf,omitempty" help:"The submission whose reward model judges."`
	Count         *int                    `placeholder:"N" group:"A judge in place of voters" json:"numConversations,omitempty" help:"Use only the first so many conversations."`
}

type variationFlags struct {
	Temperature       []float64                `placeholder:"X" json:"temperature,omitempty" help:"0 to 5."`
	TopP              []float64                `placeholder:"X" json:"topP,omitempty" help:"Above 0 to 1."`
	MinP              []float64                `placeholder:"X" json:"minP,omitempty" help:"0 to 1."`
	TopK              []int                    `placeholder:"N" json:"topK,omitempty" help:"0 for all tokens."`
	PresencePenalty   []float64                `placeholder:"X" json:"presencePenalty,omitempty" help:"-2 to 2."`
	FrequencyPenalty  []float64                `placeholder:"X" json:"frequencyPenalty,omitempty" help:"-2 to 2."`
	RepetitionPenalty []float64                `placeholder:"X" json:"repetitionPenalty,omitempty" help:"0.5 to 5, where 1 is off."`
	Stop              []escaped                `sep:"none" placeholder:"TEXT" json:"-" help:"A stopping word to try alone, in which \\n is a line break. Repeat the flag for more."`
	NoStop            bool                     `json:"-" help:"Try having no stopping word."`
	MaxInputTokens    []int                    `placeholder:"N" json:"maxInputTokens,omitempty" help:"The prompt is cut to so many tokens."`
	BestOf            []int                    `placeholder:"N" json:"bestOf,omitempty" help:"The candidates that a reply is picked from."`
	MaxOutputTokens   []int                    `placeholder:"N" json:"maxOutputTokens,omitempty" help:"The longest reply."`
	TrimUnfinished    []bool                   `placeholder:"BOOL" json:"trimUnfinished,omitempty" help:"Whether a reply that is cut goes back to its last whole sentence."`
	Preset            []client.FormatterPreset `placeholder:"NAME" json:"-" help:"Prompt formats: model, pygmalion, vicuna, chatml, llama3, mistral or gemma."`
	RewardRepo        []string                 `placeholder:"REPO" json:"rewardRepo,omitempty" help:"What ranks the candidates, or likelihood for nothing."`
	Quantization      []client.Quantization    `placeholder:"TYPE" json:"quantization,omitempty" help:"f16, q8_0, q6_k or q4_k_m."`
}

// MarshalJSON writes each stopping word as a list of its own, and each preset as a formatter.
func (f variationFlags) MarshalJSON() ([]byte, error) {
	type fields variationFlags
	all := struct {
		fields
		StoppingWords [][]escaped      `json:"stoppingWords,omitempty"`
		Formatter     []formatterFlags `json:"formatter,omitempty"`
	}{fields: fields(f)}
	for _, word := range f.Stop {
		all.StoppingWords = append(all.StoppingWords, []escaped{word})
	}
	if f.NoStop {
		all.StoppingWords = append(all.StoppingWords, []escaped{})
	}
	for _, preset := range f.Preset {
		all.Formatter = append(all.Formatter, formatterFlags{Preset: &preset})
	}
	return json.Marshal(all)
}

func (c *experimentStartCmd) Run(ctx context.Context) error {
	input, err := c.input()
	if err != nil {
		return err
	}
	response, err := client.CreateExperiment(ctx, c.api, input)
	if err != nil {
		return err
	}
	e := response.ExperimentCreate.Experiment
	terminal.Say(c.progress(), "Experiment %s", e.Id)
	if c.NoWait {
		return c.show(e)
	}
	for _, warning := range e.Warnings {
		terminal.Say(c.progress(), "Warning: %s", warning)
	}
	return c.watch(ctx, e.Id)
}

func (c *experimentStartCmd) input() (input client.ExperimentCreateInput, err error) {
	if c.File != "" {
		if err := settings.ReadInto(c.File, &input); err != nil {
			return input, err
		}
	}
	if len(c.Vary.Preset) > 0 && input.Vary != nil {
		// Decoding would lay the presets over the file's templates.
		input.Vary.Formatter = nil
	}
	given, err := json.Marshal(c.DesignFlags)
	if err != nil {
		return input, err
	}
	if err := json.Unmarshal(given, &input); err != nil {
		return input, err
	}
	if input.Incumbent == "" {
		return input, errors.New("name the submission or alias to beat, as in `tiltyard experiment production --temperature 0.7,1.2`")
	}
	if c.Conversations == "" {
		return input, nil
	}
	text, err := settings.ReadText(c.Conversations, probe.MaxFileBytes)
	input.ConversationsFile = &text
	return input, err
}
