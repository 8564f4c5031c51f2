package submission

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/fault"
)

const (
	maxStoppingWords     = 32
	maxStoppingWordBytes = 256
	maxOutputTokens      = 1024
	maxNameLength        = 100
	defaultInputTokens   = 1024
)

// faults gathers all that is wrong with a request.
type faults []error

func (f *faults) add(err error) {
	if err != nil {
		*f = append(*f, err)
	}
}

func (f faults) err() error { return errors.Join(f...) }

func valueOr[T any](given *T, otherwise T) T {
	if given == nil {
		return otherwise
	}
	return *given
}

// text reads an optional text. Forms send an empty one for none.
func text(given *string) string { return strings.TrimSpace(valueOr(given, "")) }

// generationParams fills in the defaults and checks the ranges. contextTokens is zero while the
// model's is unknown.
func generationParams(in record.GenerationParamsInput, maxBestOf, contextTokens int) (record.GenerationParams, error) {
	p := record.GenerationParams{
		Temperature: valueOr(in.Temperature, 1), TopP: valueOr(in.TopP, 1), MinP: valueOr(in.MinP, 0), TopK: valueOr(in.TopK, 40),
		PresencePenalty: valueOr(in.PresencePenalty, 0), FrequencyPenalty: valueOr(in.FrequencyPenalty, 0),
		StoppingWords: in.StoppingWords, BestOf: valueOr(in.BestOf, min(8, maxBestOf)),
		MaxInputTokens: valueOr(in.MaxInputTokens, defaultInputTokens), MaxOutputTokens: valueOr(in.MaxOutputTokens, 64),
		RepetitionPenalty: valueOr(in.RepetitionPenalty, 1), TrimUnfinished: valueOr(in.TrimUnfinished, true),
	}
	if p.StoppingWords == nil {
		p.StoppingWords = []string{"\n"}
	}

	var all faults
	allow := func(name string, value any, ok bool, allowed string, args ...any) bool {
		if !ok {
			all.add(fault.New(fault.OutOfRange, "%s is %v.", name, value).WithHint("Use "+allowed+".", args...).At("generationParams." + name))
		}
		return ok
	}
	allow("temperature", p.Temperature, p.Temperature >= 0 && p.Temperature <= 5, "0 to 5")
	allow("topP", p.TopP, p.TopP > 0 && p.TopP <= 1, "more than 0 and at most 1")
	allow("minP", p.MinP, p.MinP >= 0 && p.MinP <= 1, "0 to 1")
	allow("topK", p.TopK, p.TopK >= 0 && p.TopK <= math.MaxInt32, "1 or more, or 0 to turn it off")
	allow("presencePenalty", p.PresencePenalty, math.Abs(p.PresencePenalty) <= 2, "-2 to 2")
	allow("frequencyPenalty", p.FrequencyPenalty, math.Abs(p.FrequencyPenalty) <= 2, "-2 to 2")
	allow("repetitionPenalty", p.RepetitionPenalty, p.RepetitionPenalty >= 0.5 && p.RepetitionPenalty <= 5, "0.5 to 5, where 1 is off")
	allow("bestOf", p.BestOf, p.BestOf >= 1 && p.BestOf <= maxBestOf, "1 to %d", maxBestOf)
	all.add(checkStoppingWords(p.StoppingWords))

	output := allow("maxOutputTokens", p.MaxOutputTokens, p.MaxOutputTokens >= 1 && p.MaxOutputTokens <= maxOutputTokens, "1 to %d", maxOutputTokens)
	input := allow("maxInputTokens", p.MaxInputTokens, p.MaxInputTokens >= 1, "1 or more")
	if room := contextTokens - p.MaxOutputTokens; contextTokens > 0 && output && input &&
		allow("maxOutputTokens", p.MaxOutputTokens, room > 0, "less than the context of %d tokens, which also holds the input", contextTokens) {
		if in.MaxInputTokens == nil {
			p.MaxInputTokens = min(p.MaxInputTokens, room)
		}
		allow("maxInputTokens", p.MaxInputTokens, p.MaxInputTokens <= room,
			"at most %d: the model's context here is %d tokens, and maxOutputTokens takes %d of them", room, contextTokens, p.MaxOutputTokens)
	}
	return p, all.err()
}

func checkStoppingWords(words []string) error {
	const field = "generationParams.stoppingWords"
	if len(words) > maxStoppingWords {
		return fault.New(fault.OutOfRange, "There are %d stop words.", len(words)).WithHint("Use at most %d.", maxStoppingWords).At(field)
	}
	var all faults
	for i, word := range words {
		if word == "" || len(word) > maxStoppingWordBytes {
			all.add(fault.New(fault.OutOfRange, "Stop word %d has %d bytes.", i+1, len(word)).
				WithHint("Give each 1 to %d, or leave it out.", maxStoppingWordBytes).At(field))
		}
	}
	return all.err()
}

// labels are the names that people see. An empty one takes its default.
type labels struct{ model, display, group string }

func labelsOf(modelName, displayName, modelGroup *string) labels {
	return labels{text(modelName), text(displayName), text(modelGroup)}
}

func (l labels) check() error {
	return errors.Join(checkName("modelName", l.model), checkName("displayName", l.display), checkName("modelGroup", l.group))
}

func (l labels) withDefaults(slug, repo string) labels {
	l.model = cmp.Or(l.model, slug)
	return labels{l.model, cmp.Or(l.display, l.model), cmp.Or(l.group, fmt.Sprintf("%.24s", repo))}
}

func checkName(field, name string) error {
	if n := utf8.RuneCountInString(name); n > maxNameLength {
		return fault.New(fault.LimitExceeded, "%s has %d characters.", field, n).WithHint("Use at most %d.", maxNameLength).At(field)
	}
	if strings.ContainsFunc(name, unicode.IsControl) {
		return fault.New(fault.InvalidInput, "%s holds a line break or another control character.", field).WithHint("Use one line of text.").At(field)
	}
	return nil
}
