package chat

import (
	"bytes"
	"context"
	"fmt"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/serving/remote"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// askEndpoint fills in the reply from an OpenAI-compatible server.
func (s *Service) askEndpoint(ctx context.Context, reply *Reply, c prompt.Conversation, options Options) error {
	client, err := s.EndpointClient(ctx, reply.Speaker.ID)
	if err != nil {
		return err
	}
	p := options.params(reply.Speaker)
	messages, err := remote.Messages(ctx, c, p.MaxInputTokens)
	if err != nil {
		return err
	}
	answer, err := client.Complete(ctx, remote.Request{
		Messages: messages, Temperature: &p.Temperature, TopP: &p.TopP, MaxTokens: p.MaxOutputTokens,
		PresencePenalty: p.PresencePenalty, FrequencyPenalty: p.FrequencyPenalty, RepetitionPenalty: p.RepetitionPenalty,
		Stop: p.StoppingWords, Seed: options.Seed, OnText: options.OnText,
	})
	if err != nil {
		return err
	}
	reply.Text, _ = finish(answer.Text, answer.Truncated, options.trims(reply.Speaker))
	reply.Truncated, reply.ModelInput = answer.Truncated, remote.Show(messages)
	reply.InputTokens, reply.OutputTokens = answer.InputTokens, answer.OutputTokens
	reply.Candidates = []Candidate{{Text: reply.Text}}
	return nil
}

// cachedClient is a client with the row that it was made from.
type cachedClient struct {
	client *remote.Client
	from   *ent.Submission
}

// EndpointClient returns the client of an endpoint submission. It reads the address and the key anew each
// time, so that a change reaches every replica and every measurement under way with its next request.
func (s *Service) EndpointClient(ctx context.Context, id string) (*remote.Client, error) {
	query := s.db.Read.Submission.Query().Where(submission.ID(id))
	sub, err := query.Clone().Select(submission.FieldEndpointURL, submission.FieldEndpointKey).Only(viewer.System(ctx))
	if err != nil {
		return nil, fmt.Errorf("read the endpoint's address: %w", err)
	}
	entry, _ := s.endpoints.Load(id)
	if cached, ok := entry.(cachedClient); ok && cached.from.EndpointURL == sub.EndpointURL && bytes.Equal(cached.from.EndpointKey, sub.EndpointKey) {
		return cached.client, nil
	}

	sub, err = query.Only(viewer.System(ctx))
	if err != nil {
		return nil, fmt.Errorf("read the endpoint: %w", err)
	}
	key, err := s.vault.Open(sub.EndpointKey)
	if err != nil {
		return nil, err
	}
	config := remote.Config{BaseURL: sub.EndpointURL, Model: sub.EndpointModel, Key: key, Timeout: s.config.Timeout}
	if sub.StressCheck != nil {
		config.Thinking = remote.Thinking(sub.StressCheck.Thinking)
	}
	client, err := remote.New(config)
	if err != nil {
		return nil, err
	}
	s.endpoints.Store(id, cachedClient{client: client, from: sub})
	return client, nil
}
