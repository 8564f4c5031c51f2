package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/tiltyard/tiltyard/internal/client"
)

const chatCommands = "/like, /dislike, /retry and /edit TEXT tell what you think of the last reply."

// RecordFlags are those of a chat that is recorded.
type RecordFlags struct {
	Record    bool     `group:"Recording" help:"Store the chat, so that it takes feedback and a reward can learn from it."`
	Voter     string   `group:"Recording" placeholder:"NAME" help:"The end user. A FRONTEND key needs one."`
	Tag       []string `group:"Recording" sep:"none" placeholder:"TAG" help:"A label such as lang:es. It may be repeated."`
	Shareable bool     `group:"Recording" help:"Let the submission's owner read it."`
	Retries   string   `group:"Recording" placeholder:"ID" help:"The recorded reply that this one replaces."`
	Follows   string   `group:"Recording" placeholder:"ID" help:"The recorded reply that the last message answers."`
}

func (f *RecordFlags) check() error {
	if !f.Record && (f.Voter+f.Retries+f.Follows != "" || len(f.Tag) > 0 || f.Shareable) {
		return errors.New("--voter, --tag, --shareable, --retries and --follows need --record")
	}
	return nil
}

// apply sets the input's fields for the next reply.
func (f *RecordFlags) apply(input *client.ChatInput) {
	if f.Record {
		input.Record, input.Shareable, input.Tags = &f.Record, &f.Shareable, f.Tag
		input.Voter, input.Retries, input.Follows = optional(f.Voter), optional(f.Retries), optional(f.Follows)
	}
}

// command carries out a line such as /like, and reports false for one that is a message. After /retry the
// conversation lacks its last reply.
func (c *chatCmd) command(ctx context.Context, line string, talk *client.ConversationInput) (isCommand bool, err error) {
	word, text, _ := strings.Cut(line, " ")
	signal, isSignal := map[string]client.Signal{"/like": client.SignalLike, "/dislike": client.SignalDislike, "/edit": client.SignalEdit}[word]
	if !c.Record || (!isSignal && word != "/retry") {
		return false, nil
	}
	last := len(talk.Messages) - 1
	switch {
	case c.lastReply == "":
		fmt.Fprintln(os.Stderr, "There is no recorded reply yet.")
		return true, nil
	case (signal == client.SignalEdit) != (text != ""):
		fmt.Fprintln(os.Stderr, chatCommands)
		return true, nil
	case !isSignal:
		talk.Messages, c.Retries, c.Follows = talk.Messages[:last], c.lastReply, ""
		if c.Seed != nil {
			// The same seed would give the same reply.
			c.Seed = new(*c.Seed + 1)
		}
		return true, nil
	}
	_, err = client.GiveFeedback(ctx, c.api, client.ReplyFeedbackInput{Reply: c.lastReply, Voter: optional(c.Voter), Signal: &signal, Text: optional(text)})
	if err != nil {
		return true, err
	}
	if signal == client.SignalEdit {
		talk.Messages[last].Text = strings.TrimSpace(text)
	}
	fmt.Fprintln(os.Stderr, "Stored.")
	return true, nil
}
