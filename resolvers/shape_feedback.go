package resolvers

import (
	"github.com/tiltyard/tiltyard/graph"
	"github.com/tiltyard/tiltyard/internal/arena/feedback"
	"github.com/tiltyard/tiltyard/internal/chat"
)

func (r *Resolver) chatOptions(input graph.ChatInput) chat.Options {
	options := chat.Options{Seed: seedOf(input.Seed)}
	if input.Record != nil && *input.Record {
		options.Recorder = r.s.Feedback.Record(feedback.RecordInput{
			Voter: input.Voter, Tags: input.Tags, Shareable: input.Shareable != nil && *input.Shareable, Retries: input.Retries, Follows: input.Follows,
		})
	}
	return options
}
