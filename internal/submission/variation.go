package submission

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/fault"
)

// mostVariedRewards bounds the reward models that one variation builds, since variants are outside the quota.
const mostVariedRewards = 8

// Variation lists values for settings. Every combination of them is a variant. Nil has none.
type Variation struct {
	Temperature, TopP, MinP                              []float64
	PresencePenalty, FrequencyPenalty, RepetitionPenalty []float64
	TopK, BestOf, MaxInputTokens, MaxOutputTokens        []int
	StoppingWords                                        [][]string
	TrimUnfinished                                       []bool
	Formatter                                            []record.FormatterInput
	RewardRepo, Quantization                             []string
}

// An axis is one setting with its values.
type axis struct {
	name   string
	values []change
}

// A change gives settings their values.
type change struct {
	// label is such as "temperature=0.7 bestOf=4".
	label string
	apply func(*record.Request)
}

func axisOf[T any](name string, values []T, set func(*record.Request, T)) axis {
	a := axis{name: name}
	for _, value := range values {
		a.values = append(a.values, change{name + "=" + spell(value), func(r *record.Request) { set(r, value) }})
	}
	return a
}

// spell writes a value as JSON, but a name or a mere preset as it is.
func spell(value any) string {
	if f, ok := value.(record.FormatterInput); ok && f.Preset != nil && f == (record.FormatterInput{Preset: f.Preset}) {
		return string(*f.Preset)
	}
	if name, ok := value.(string); ok && name != "" {
		return strings.TrimSpace(name)
	}
	var spelled strings.Builder
	encoder := json.NewEncoder(&spelled)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return fmt.Sprint(value)
	}
	return strings.TrimSpace(spelled.String())
}

// axes leaves out the settings that have no value.
func (v *Variation) axes() []axis {
	if v == nil {
		return nil
	}
	type request = *record.Request
	return slices.DeleteFunc([]axis{
		axisOf("temperature", v.Temperature, func(r request, x float64) { r.GenerationParams.Temperature = &x }),
		axisOf("topP", v.TopP, func(r request, x float64) { r.GenerationParams.TopP = &x }),
		axisOf("minP", v.MinP, func(r request, x float64) { r.GenerationParams.MinP = &x }),
		axisOf("topK", v.TopK, func(r request, n int) { r.GenerationParams.TopK = &n }),
		axisOf("presencePenalty", v.PresencePenalty, func(r request, x float64) { r.GenerationParams.PresencePenalty = &x }),
		axisOf("frequencyPenalty", v.FrequencyPenalty, func(r request, x float64) { r.GenerationParams.FrequencyPenalty = &x }),
		axisOf("repetitionPenalty", v.RepetitionPenalty, func(r request, x float64) { r.GenerationParams.RepetitionPenalty = &x }),
		axisOf("stoppingWords", v.StoppingWords, func(r request, words []string) { r.GenerationParams.StoppingWords = append([]string{}, words...) }),
		axisOf("maxInputTokens", v.MaxInputTokens, func(r request, n int) { r.GenerationParams.MaxInputTokens = &n }),
		axisOf("bestOf", v.BestOf, func(r request, n int) { r.GenerationParams.BestOf = &n }),
		axisOf("maxOutputTokens", v.MaxOutputTokens, func(r request, n int) { r.GenerationParams.MaxOutputTokens = &n }),
		axisOf("trimUnfinished", v.TrimUnfinished, func(r request, trim bool) { r.GenerationParams.TrimUnfinished = &trim }),
		axisOf("formatter", v.Formatter, func(r request, f record.FormatterInput) { r.Formatter = f }),
		axisOf("rewardRepo", v.RewardRepo, func(r request, repo string) { r.RewardRepo = &repo }),
		axisOf("quantization", v.Quantization, func(r request, scheme string) { r.Quantization = &scheme }),
	}, func(a axis) bool { return len(a.values) == 0 })
}

// Count returns the number of variants, or a billion or so if there are more.
func (v *Variation) Count() int {
	axes := v.axes()
	count := min(len(axes), 1)
	for _, a := range axes {
		count = min(count*len(a.values), math.MaxInt32/2)
	}
	return count
}

func (v *Variation) check() error {
	var all faults
	for _, a := range v.axes() {
		for i, value := range a.values {
			if slices.ContainsFunc(a.values[:i], func(earlier change) bool { return earlier.label == value.label }) {
				all.add(fault.New(fault.InvalidInput, "%.80s is given twice.", value.label).At(fmt.Sprintf("vary.%s.%d", a.name, i)))
			}
		}
	}
	if n := len(v.RewardRepo); n > mostVariedRewards {
		all.add(fault.New(fault.LimitExceeded, "There are %d reward models, and the limit is %d.", n, mostVariedRewards).At("vary.rewardRepo"))
	}
	return all.err()
}

// combinations has the last setting change fastest.
func (v *Variation) combinations() []change {
	all := []change{{apply: func(*record.Request) {}}}
	for _, a := range v.axes() {
		var longer []change
		for _, before := range all {
			for _, value := range a.values {
				longer = append(longer, change{strings.TrimSpace(before.label + " " + value.label), func(r *record.Request) {
					before.apply(r)
					value.apply(r)
				}})
			}
		}
		all = longer
	}
	return all
}

// blame renames a field of a submission to that of the variation, or to the incumbent if it is not varied.
func (v *Variation) blame(f *fault.Error) *fault.Error {
	name, _, _ := strings.Cut(strings.TrimPrefix(f.Field, "generationParams."), ".")
	if slices.ContainsFunc(v.axes(), func(a axis) bool { return a.name == name }) {
		return f.At("vary." + name)
	}
	if name == "submission" || name == "modelRepo" || name == "hubToken" {
		return f.At("incumbent")
	}
	return f.At("vary")
}
