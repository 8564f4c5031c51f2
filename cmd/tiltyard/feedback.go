package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/tiltyard/tiltyard/internal/client"
	"github.com/tiltyard/tiltyard/internal/terminal"
)

type feedbackCmd struct {
	Rates feedbackRatesCmd `cmd:"" default:"withargs" help:"Print what users did with a submission's recorded replies, also by tag."`
	List  feedbackListCmd  `cmd:"" help:"List the recorded replies that you may read, the newest first."`
	Give  feedbackGiveCmd  `cmd:"" help:"Like, dislike or edit a recorded reply."`
}

type feedbackRatesCmd struct {
	Slug     string `arg:"" help:"A submission's slug, or an alias."`
	JSONFlag `embed:""`
	Remote   `embed:""`
}

func (c *feedbackRatesCmd) Run(ctx context.Context) error {
	s, err := c.submission(ctx, c.Slug)
	if err != nil {
		return err
	}
	response, err := client.GetRates(ctx, c.api, s.Slug)
	if err != nil {
		return err
	}
	return c.print(response.Submission, func() error { return terminal.Rates(os.Stdout, response.Submission) })
}

type feedbackListCmd struct {
	Submission string `placeholder:"SLUG" help:"Only this submission's."`
	Voter      string `placeholder:"NAME" help:"Only those of this end user of yours."`
	Limit      uint   `default:"50" help:"The most rows, or 0 for all."`
	JSONFlag   `embed:""`
	Remote     `embed:""`
}

func (c *feedbackListCmd) Run(ctx context.Context) error {
	replies, more, err := collect(c.Limit, func(after *string) (replies []client.RecordedReply, next *string, err error) {
		page, err := client.ListReplies(ctx, c.api, after, optional(c.Submission), optional(c.Voter))
		for _, edge := range page.RecordedReplies.Edges {
			replies = append(replies, edge.Node)
		}
		return replies, nextPage(&page.RecordedReplies.PageInfo), err
	})
	if err != nil {
		return err
	}
	defer noteMore(more)
	return c.print(replies, func() error { return terminal.RecordedReplies(os.Stdout, replies) })
}

type feedbackGiveCmd struct {
	Reply    string        `arg:"" help:"The id that chat --record printed."`
	Signal   client.Signal `arg:"" help:"like, dislike, clear or edit."`
	Text     []string      `arg:"" optional:"" help:"For edit, the whole reply as it should be."`
	Voter    string        `placeholder:"NAME" help:"The end user that it was recorded for."`
	JSONFlag `embed:""`
	Remote   `embed:""`
}

func (c *feedbackGiveCmd) Run(ctx context.Context) error {
	response, err := client.GiveFeedback(ctx, c.api, client.ReplyFeedbackInput{
		Reply: c.Reply, Voter: optional(c.Voter), Signal: &c.Signal, Text: optional(strings.Join(c.Text, " ")),
	})
	if err != nil {
		return err
	}
	reply := response.ReplyFeedback.Reply
	return c.print(reply, func() error {
		_, err := fmt.Printf("Feedback on %s: %s.\n", reply.Id, terminal.Signals(*reply))
		return err
	})
}
