package measure

import (
	"errors"
	"slices"
	"strings"

	"github.com/tiltyard/tiltyard/internal/fault"
)

// Topic is a quality that a judge scores from 1 to 10.
type Topic struct {
	Name     string
	Question string
}

// Topics returns the built-in topics.
func Topics() []Topic {
	return []Topic{
		{"stay_in_character", "How well does the reply keep to the character's voice, knowledge and setting, without speaking for the user?"},
		{"coherence", "How well does the reply follow from the conversation and answer its last message, in the user's language?"},
		{"engagement", "How much does the reply make the user want to answer, by adding something or moving the scene on?"},
		{"writing_quality", "How fluent and natural is the reply, and how free of repetition and stray markup?"},
	}
}

// TopicsNamed returns the built-in topics of these names, each once, or all for no name.
func TopicsNamed(names []string) ([]Topic, error) {
	all := Topics()
	if len(names) == 0 {
		return all, nil
	}
	known := make([]string, len(all))
	for i, topic := range all {
		known[i] = topic.Name
	}
	var faults []error
	for _, name := range names {
		if !slices.Contains(known, name) {
			faults = append(faults, fault.New(fault.InvalidInput, "%q is no topic.", name).WithHint("Choose from %s.", strings.Join(known, ", ")))
		}
	}
	return slices.DeleteFunc(all, func(t Topic) bool { return !slices.Contains(names, t.Name) }), errors.Join(faults...)
}

func (t Topic) task() string {
	return `Score "reply" from 1 (worst) to 10 (best) on this question: ` + t.Question +
		` Answer with one JSON object: {"reason": "<one sentence>", "score": <1 to 10>}`
}
