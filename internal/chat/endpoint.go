package chat

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/serving/remote"
)

// endpointBytesPerToken stands in for an endpoint's tokenizer, which we do not have.
const endpointBytesPerToken = 4

// askEndpoint fills in the reply from an OpenAI-compatible server.
func (s *Service) askEndpoint(ctx context.Context, reply *Reply, c prompt.Conversation, options Options) error {
	client, err := s.endpoint(reply.Speaker)
	if err != nil {
		return err
	}
	p := options.params(reply.Speaker)
	messages := endpointMessages(c, p.MaxInputTokens*endpointBytesPerToken)
	answer, err := client.Complete(ctx, remote.Request{
		Messages: messages, Temperature: &p.Temperature, TopP: &p.TopP, MaxTokens: p.MaxOutputTokens,
		PresencePenalty: p.PresencePenalty, FrequencyPenalty: p.FrequencyPenalty,
		Stop: p.StoppingWords, Seed: options.Seed, OnText: options.OnText,
	})
	if err != nil {
		return err
	}
	input, err := json.MarshalIndent(messages, "", "  ")
	reply.Text, reply.Truncated, reply.ModelInput = strings.TrimSpace(answer.Text), answer.Truncated, string(input)
	reply.InputTokens, reply.OutputTokens = answer.InputTokens, answer.OutputTokens
	reply.Candidates = []Candidate{{Text: reply.Text}}
	return err
}

func (s *Service) endpoint(sub *ent.Submission) (*remote.Client, error) {
	if client, ok := s.endpoints.Load(sub.ID); ok {
		return client.(*remote.Client), nil
	}
	key, err := s.vault.Open(sub.EndpointKey)
	if err != nil {
		return nil, err
	}
	client, err := remote.New(remote.Config{BaseURL: sub.EndpointURL, Model: sub.EndpointModel, Key: key, Timeout: s.config.Timeout})
	if err == nil {
		s.endpoints.Store(sub.ID, client)
	}
	return client, err
}

// endpointMessages puts what a template would say in a system message.
func endpointMessages(c prompt.Conversation, maxBytes int) []remote.Message {
	var system []string
	if c.BotName != "" || c.UserName != "" {
		bot, user := c.Names()
		system = append(system, fmt.Sprintf("You are %q, talking to %q.", bot, user))
	}
	for _, text := range []string{c.Memory, c.Prompt} {
		if text != "" {
			system = append(system, text)
			maxBytes -= len(text)
		}
	}

	var messages []remote.Message
	if len(system) > 0 {
		messages = append(messages, remote.Message{Role: remote.System, Content: strings.Join(system, "\n\n")})
	}
	for _, m := range prompt.Newest(c.Messages, maxBytes) {
		role := remote.User
		if m.Sender == prompt.Bot {
			role = remote.Assistant
		}
		messages = append(messages, remote.Message{Role: role, Content: m.Text})
	}
	return messages
}
