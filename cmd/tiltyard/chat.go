package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/tiltyard/tiltyard/internal/client"
	"github.com/tiltyard/tiltyard/internal/probe"
	"github.com/tiltyard/tiltyard/internal/terminal"
)

type chatCmd struct {
	Slug         string   `arg:"" help:"A submission's slug, or an alias."`
	Message      []string `arg:"" optional:"" help:"One message to answer. Without it or --conversation, each line of standard input is a turn."`
	Conversation string   `placeholder:"FILE" help:"A conversation or a character card to go on with, in JSON or YAML."`
	BotName      string   `placeholder:"NAME" help:"The bot's name."`
	UserName     string   `placeholder:"NAME" help:"Your name."`
	Memory       string   `placeholder:"TEXT" help:"A description of the bot's character."`
	Prompt       string   `placeholder:"TEXT" help:"An example of how it talks."`
	Seed         *int     `placeholder:"N" help:"Makes the sampling repeatable."`
	Candidates   bool     `help:"Also print the prompt, and every candidate with its score. For the submission's owner."`
	JSON         bool     `help:"Print each reply as a line of JSON."`
	RecordFlags  `embed:""`
	Remote       `embed:""`

	// lastReply is the id of the last recorded reply.
	lastReply string
}

func (c *chatCmd) Run(ctx context.Context) error {
	talk, awaitsUser, err := c.history()
	if err := errors.Join(c.check(), err); err != nil {
		return err
	}
	talk.BotName, talk.UserName = cmp.Or(optional(c.BotName), talk.BotName), cmp.Or(optional(c.UserName), talk.UserName)
	talk.Memory, talk.Prompt = cmp.Or(optional(c.Memory), talk.Memory), cmp.Or(optional(c.Prompt), talk.Prompt)
	if awaitsUser {
		return c.converse(ctx, *talk)
	}
	if _, err := c.answer(ctx, *talk, ""); err != nil {
		return err
	}
	if c.Record && !c.JSON {
		fmt.Fprintf(os.Stderr, "Recorded as %s.\n", c.lastReply)
	}
	return nil
}

// history returns the conversation of the file and the message of the command line, as far as there are any.
func (c *chatCmd) history() (talk *client.ConversationInput, awaitsUser bool, err error) {
	message := strings.Join(c.Message, " ")
	if c.Conversation != "" {
		return readConversation(c.Conversation, probe.Options{Next: message, Interactive: true, UserName: c.UserName})
	}
	talk = &client.ConversationInput{}
	if len(c.Message) > 0 {
		talk.Messages = []client.MessageInput{{Sender: client.SenderUser, Text: message}}
	}
	return talk, len(c.Message) == 0, nil
}

// converse takes turns until the input ends.
func (c *chatCmd) converse(ctx context.Context, talk client.ConversationInput) error {
	if _, err := c.submission(ctx, c.Slug); err != nil {
		return err
	}
	var botLabel string
	if terminal.Is(os.Stdin) && terminal.Is(os.Stdout) && !c.JSON {
		botLabel = terminal.Line(terminal.Or(talk.BotName, "Bot")) + ": "
		fmt.Println("Ctrl-D ends the chat.")
		if c.Record {
			fmt.Println(chatCommands)
		}
		for _, greeting := range talk.Messages {
			fmt.Println(botLabel + terminal.Block(greeting.Text))
		}
	}
	for input := terminal.NewInput(os.Stdin, os.Stderr); ; {
		line, err := input.Ask(ctx, terminal.Line(terminal.Or(talk.UserName, "User"))+": ")
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case line == "":
			continue
		}
		isCommand, err := c.command(ctx, line, &talk)
		switch {
		case err != nil:
			return err
		case !isCommand:
			talk.Messages = append(talk.Messages, client.MessageInput{Sender: client.SenderUser, Text: line})
		case c.lastReply == "" || c.Retries != c.lastReply:
			continue
		}
		reply, err := c.answer(ctx, talk, botLabel)
		if err != nil {
			return err
		}
		talk.Messages = append(talk.Messages, client.MessageInput{Sender: client.SenderBot, Text: reply})
	}
}

func (c *chatCmd) answer(ctx context.Context, talk client.ConversationInput, label string) (string, error) {
	var begun bool
	input := client.ChatInput{Submission: c.Slug, Conversation: talk, Seed: c.Seed}
	c.apply(&input)
	reply, err := c.api.Chat(ctx, input, func(piece string) {
		if !c.JSON {
			fmt.Print(label, terminal.Block(piece))
			label, begun = "", true
		}
	})
	if begun {
		fmt.Println()
	}
	if err != nil {
		return "", err
	}
	c.lastReply = terminal.Or(reply.Id, "")
	c.Retries, c.Follows = "", c.lastReply
	switch {
	case c.JSON:
		err = terminal.JSONLine(os.Stdout, reply)
	case c.Candidates:
		err = printCandidates(reply)
	}
	return reply.Text, err
}

func printCandidates(reply *client.Reply) error {
	if reply.Candidates == nil {
		return errors.New("only a submission's owner and admins see its candidates")
	}
	fmt.Printf("\nThe model read these %d tokens:\n\n    %s\n\n", reply.InputTokens, terminal.Indented(terminal.Or(reply.ModelInput, ""), 4))
	table := terminal.NewTable(os.Stdout, "Score", "Candidate")
	for _, candidate := range reply.Candidates {
		score := "-"
		if candidate.Reward != nil {
			score = fmt.Sprintf("%.3f", *candidate.Reward)
		}
		if candidate.Flaw != nil {
			score += " (" + strings.ToLower(string(*candidate.Flaw)) + ")"
		}
		table.Row(score, candidate.Text)
	}
	if err := table.Flush(); err != nil {
		return err
	}
	for _, candidate := range reply.Candidates {
		if candidate.RewardInput != nil && candidate.Text == reply.Text {
			fmt.Printf("\nFor the best, the reward model read:\n\n    %s\n", terminal.Indented(*candidate.RewardInput, 4))
			break
		}
	}
	return nil
}
