package main

import (
	"fmt"
	"os"

	"github.com/tiltyard/tiltyard/internal/client"
	"github.com/tiltyard/tiltyard/internal/probe"
	"github.com/tiltyard/tiltyard/internal/terminal"
)

// readConversation returns the first conversation of a file, and prints the reader's warnings.
func readConversation(path string, options probe.Options) (input *client.ConversationInput, awaitsUser bool, err error) {
	options.One = true
	file, err := probe.ReadFile(path, options)
	if err != nil {
		return nil, false, err
	}
	for _, warning := range file.Warnings {
		fmt.Fprintln(os.Stderr, "warning:", terminal.Line(warning))
	}
	c := file.Probes[0].Conversation
	input = &client.ConversationInput{BotName: optional(c.BotName), UserName: optional(c.UserName), Memory: optional(c.Memory), Prompt: optional(c.Prompt)}
	for _, m := range c.Messages {
		input.Messages = append(input.Messages, client.MessageInput{Sender: client.Sender(m.Sender), Text: m.Text})
	}
	return input, file.AwaitsUser, nil
}
