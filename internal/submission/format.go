package submission

import (
	"context"
	"errors"
	"fmt"

	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/fleet"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/prompt/chattemplate"
)

// chooseFormat returns a model's templates. c is nil if the Hub did not answer in time, and they are then provisional.
func chooseFormat(ctx context.Context, a application, c *fleet.Checkpoint) (f *prompt.Formatter, warnings []string, err error) {
	if a.formatter != nil {
		return a.formatter, nil, nil
	}
	in := a.Formatter
	// Templates without a preset are meant to stand beside those of the vocabulary's preset.
	if c != nil && c.ChatTemplate() != nil && in.Preset == nil && !in.HasTemplates() {
		in.Preset = new(prompt.Model)
	}
	fallback := prompt.Pygmalion
	if c != nil {
		fallback = prompt.PresetFor(c.Info().Vocabulary)
	}
	base, _ := fallback.Formatter()
	f, warnings, err = formatFor(ctx, "formatter", in, c, base)
	if err == nil && c != nil && valueOr(in.Preset, "") != prompt.Model {
		warnings = append(warnings, otherFormatWarnings(in, *f, c)...)
	}
	return f, warnings, err
}

// formatFor lays the given templates over the given preset, or else over base. The preset MODEL stands for
// the checkpoint's own chat template.
func formatFor(ctx context.Context, field string, in record.FormatterInput, c *fleet.Checkpoint, base prompt.Formatter) (*prompt.Formatter, []string, error) {
	var all faults
	var warnings []string
	switch {
	case in.Preset == nil, *in.Preset == prompt.Model && c == nil:
	case *in.Preset == prompt.Model:
		var err error
		base, warnings, err = ownFormat(ctx, c)
		all.add(fault.At(err, "preset"))
	default:
		var known bool
		base, known = in.Preset.Formatter()
		if !known {
			all.add(fault.New(fault.InvalidInput, "%.40q is no preset.", *in.Preset).At("preset"))
		}
	}
	f := &prompt.Formatter{
		MemoryTemplate: valueOr(in.MemoryTemplate, base.MemoryTemplate), PromptTemplate: valueOr(in.PromptTemplate, base.PromptTemplate),
		BotTemplate: valueOr(in.BotTemplate, base.BotTemplate), UserTemplate: valueOr(in.UserTemplate, base.UserTemplate),
		ResponseTemplate:  valueOr(in.ResponseTemplate, base.ResponseTemplate),
		TruncateByMessage: valueOr(in.TruncateByMessage, base.TruncateByMessage), Own: base.Own,
	}
	all.add(f.Validate())
	return f, warnings, fault.Map(all.err(), func(e *fault.Error) *fault.Error { return e.At(field + "." + e.Field) })
}

// ownFormat derives a checkpoint's own format, or else returns the nearest preset's with a warning.
func ownFormat(ctx context.Context, c *fleet.Checkpoint) (prompt.Formatter, []string, error) {
	own, vocabulary := c.ChatTemplate(), c.Info().Vocabulary
	nearest := prompt.PresetFor(vocabulary)
	if own == nil {
		return prompt.Formatter{}, nil, fault.New(fault.InvalidInput, "%s has no chat template.", c.Repo).
			WithHint("Leave the preset out, or name another. %s suits its vocabulary.", nearest)
	}
	// A template's own bounds are short, and the wait for the Hub has no say in them.
	f, err := chattemplate.Derive(context.WithoutCancel(ctx), *own, vocabulary)
	reason, inexpressible := errors.AsType[*chattemplate.InexpressibleError](err)
	if !inexpressible {
		return f, nil, err
	}
	if trained, known := prompt.PresetIn(own.Source); known {
		nearest = trained
	}
	f, _ = nearest.Formatter()
	return f, []string{fmt.Sprintf("The chat template in %s cannot be used: %s. The nearest preset, %s, takes its place.", own.File, reason, nearest)}, nil
}

// otherFormatWarnings warns where the chosen format is plainly not the one that the model's chat template has.
func otherFormatWarnings(in record.FormatterInput, f prompt.Formatter, c *fleet.Checkpoint) []string {
	own := c.ChatTemplate()
	if own == nil {
		return nil
	}
	trained, known := prompt.PresetIn(own.Source)
	chosen, _ := prompt.PresetIn(f.Text())
	const cure = "Replies are likely to be worse than with the preset MODEL, which is the model's own chat template."
	switch {
	case known && chosen != trained:
		return []string{fmt.Sprintf("The model was trained on %s turns, and the templates are in another format. %s", trained, cure)}
	case !known && in.Preset != nil:
		return []string{fmt.Sprintf("The model was trained on a format of its own, and not on %s. %s", *in.Preset, cure)}
	}
	return nil
}
