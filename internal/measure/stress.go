package measure

import (
	"context"
	"strings"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/serving/remote"
)

// StressCheck times five requests, one after another. It does not wait for quiet. A failed request ends
// it: the error comes with the result so far. An empty or filtered reply fails it only if all are, and
// the last one's fault then gives the cause.
func StressCheck(ctx context.Context, s Subject) (record.StressCheck, error) {
	conversations := stressConversations()
	var (
		seconds []float64
		empty   int
		cause   = fault.New(fault.EmptyReply, "The model wrote no text.")
	)
	for i, conversation := range conversations {
		start := time.Now()
		text, err := s.Reply(ctx, conversation)
		if remote.IsBlank(err) {
			cause = fault.As(err)
		} else if err != nil {
			return stressResult(seconds, 1), err
		}
		if strings.TrimSpace(text) == "" {
			empty++
		}
		seconds = append(seconds, time.Since(start).Seconds())
		s.report(i+1, len(conversations))
	}
	if empty == len(conversations) {
		return stressResult(nil, empty), fault.New(cause.Code, "All %d replies were empty. %s", empty, cause.Message).WithHint("%s", cause.Hint)
	}
	return stressResult(seconds, 0), nil
}

func stressResult(seconds []float64, failures int) record.StressCheck {
	result := record.StressCheck{Requests: len(seconds) + failures, Failures: failures, Seconds: seconds, MeasuredAt: time.Now().UTC()}
	if len(seconds) == 0 {
		return result
	}
	result.MeanSeconds = stat.Mean(seconds, nil)
	for _, p := range []int{5, 10, 20, 30, 40, 50, 60, 70, 80, 90, 95, 99} {
		result.Percentiles = append(result.Percentiles, record.Percentile{Percentile: p, Seconds: percentile(seconds, p)})
	}
	return result
}

// stressConversations are model-written. Between them they use every template, and text beyond ASCII.
func stressConversations() []prompt.Conversation {
	return []prompt.Conversation{
		{Messages: turns("Hello! How is your day going?")},
		{BotName: "Mara", UserName: "Tom", Memory: "Mara keeps a lighthouse.", Messages: turns("Is a storm coming?")},
		{BotName: "Pip", Memory: "Pip is a robot cook.", Prompt: "Pip: Beep! Soup is served.", Messages: turns("What's for dinner?")},
		{BotName: "Guide", Messages: turns("Where are we?", "At the old bridge.", "*looks down* Is it safe to cross?")},
		{BotName: "Inès", Messages: turns("Ça va ? 你好 🙂 It's 9:45 already.")},
	}
}

// turns makes messages that alternate between the sides, beginning with the user.
func turns(texts ...string) []prompt.Message {
	messages := make([]prompt.Message, len(texts))
	for i, text := range texts {
		messages[i] = prompt.Message{Sender: prompt.User, Text: text}
		if i%2 == 1 {
			messages[i].Sender = prompt.Bot
		}
	}
	return messages
}
