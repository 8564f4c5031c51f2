package jobs

import (
	"context"
	"strings"

	"github.com/tiltyard/tiltyard/internal/serving/remote"
)

// reportEndpoint tells the owner what the stress check has found out about an endpoint, and returns how
// its model thinks. Replies that were cut short may not have shown that, and call for one more request.
func (j *job) reportEndpoint(ctx context.Context, cutShort bool) (remote.Thinking, error) {
	client, err := j.Chat.EndpointClient(ctx, j.sub.ID)
	if err != nil {
		return "", err
	}
	if cutShort && client.Thinking() == remote.NoThinking {
		if err := client.Probe(ctx); err != nil {
			j.say(ctx, "Whether the model thinks before it answers is not known. %v", err)
		}
	}
	if client.Thinking() != remote.NoThinking {
		j.say(ctx, "The model thinks before it answers. It gets tokens for that on top of maxOutputTokens, and its thinking is not shown.")
	}
	if refused := client.Refused(); len(refused) > 0 {
		j.say(ctx, "Requests go without what the endpoint refuses: %s.", strings.Join(refused, ", "))
	}
	return client.Thinking(), nil
}
