package jobs

import (
	"context"
	"errors"
	"fmt"

	"github.com/tiltyard/tiltyard/ent/record"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/chat"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/measure"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/submission"
)

var stressCheck = step{
	stages: []record.StageName{record.StageStressCheck},
	// Enough to outlast the restart of an engine, and few enough to report a wrong endpoint in seconds.
	maxRetries: 3,
	do:         runStressCheck,
}

func runStressCheck(ctx context.Context, j *job) (result, error) {
	answered, cutShort := 0, j.sub.GenerationParams != nil && len(j.sub.GenerationParams.StoppingWords) > 0
	check, err := measure.StressCheck(ctx, measure.Subject{
		Progress: j.progress("requests"),
		// These replies count as live, so that other submissions' measurements give way to them.
		Reply: func(ctx context.Context, c prompt.Conversation) (string, error) {
			reply, err := j.Chat.Live(ctx, j.sub, c, chat.Options{})
			if err != nil {
				return "", err
			}
			if reply.Text == "" {
				return "", explainEmptyReply(reply)
			}
			answered++
			cutShort = cutShort || reply.Truncated
			return reply.Text, nil
		},
	})
	save := func(ctx context.Context, tx *store.Tx) error {
		return submission.SaveStressCheck(ctx, tx, j.sub.ID, check)
	}
	if err != nil {
		return result{}, errors.Join(err, j.write(ctx, save))
	}
	if j.sub.Kind == entsub.KindENDPOINT {
		thinking, err := j.reportEndpoint(ctx, cutShort)
		if err != nil {
			return result{}, err
		}
		check.Thinking = string(thinking)
	}
	message := fmt.Sprintf("%d requests took %.2f s on average.", check.Requests, check.MeanSeconds)
	if answered < check.Requests {
		message += fmt.Sprintf(" Only %d of the replies had any text.", answered)
	}
	return result{says(message), func(ctx context.Context, tx *store.Tx) error {
		return errors.Join(save(ctx, tx), j.Submissions.GoLive(ctx, tx, j.run, j.Measurements.AfterDeploy))
	}}, nil
}

// explainEmptyReply gives the likely cause of an engine's reply that has no text.
func explainEmptyReply(reply *chat.Reply) error {
	if reply.Truncated {
		return fault.New(fault.EmptyReply, "The model used up maxOutputTokens (%d) on white space, stop words, control tokens or thinking.", reply.Speaker.GenerationParams.MaxOutputTokens).
			WithHint("Raise it, and check the prompt format with a dry run. If the weights are quantized, try f16.")
	}
	return fault.New(fault.EmptyReply, "The model ends its turn at once, as when the prompt format is not the one it was trained on.").
		WithHint("Check the format with a dry run: responseTemplate must open the bot's turn, and not close it.")
}

func textOf(reply *chat.Reply, err error) (string, error) {
	if err != nil {
		return "", err
	}
	return reply.Text, nil
}
