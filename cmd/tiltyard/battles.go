package main

import (
	"context"
	"fmt"
	"os"

	"github.com/tiltyard/tiltyard/internal/client"
	"github.com/tiltyard/tiltyard/internal/terminal"
)

type battlesCmd struct {
	Slug     string              `arg:"" optional:"" help:"Only this submission's. By default those of all yours, or everyone's for an admin."`
	Outcome  client.BattleResult `placeholder:"OUTCOME" help:"Only those that it won, lost or tied, or that ended as both-bad."`
	Opponent string              `placeholder:"SLUG" help:"Only those against this one."`
	Tag      []string            `sep:"none" placeholder:"TAG" help:"Only those with this tag. Repeat it for more."`
	Opened   bool                `help:"List those that your account opened, shareable or not, in place of the shared ones. An app's key needs this."`
	Limit    uint                `default:"10" help:"The most battles, or 0 for all."`
	JSONFlag `embed:""`
	Remote   `embed:""`
}

func (c *battlesCmd) Run(ctx context.Context) error {
	where := &client.BattleFilter{Outcome: optional(c.Outcome), Opponent: optional(c.Opponent), Tags: c.Tag}
	battles, more, err := collect(c.Limit, func(after *string) (battles []client.VotedBattle, next *string, err error) {
		page, err := client.ListBattles(ctx, c.api, after, optional(c.Slug), where, c.Opened)
		for _, edge := range page.Battles.Edges {
			battles = append(battles, edge.Node)
		}
		return battles, nextPage(&page.Battles.PageInfo), err
	})
	if client.Refused(err, client.ErrorCodeForbidden) && !c.Opened {
		return fmt.Errorf("%w\n--opened lists the battles that your account opened", err)
	}
	if err != nil {
		return err
	}
	defer noteMore(more)
	return c.print(battles, func() error {
		switch {
		case len(battles) > 0:
		case c.Opened:
			fmt.Println("No battle with a vote matches.")
		default:
			fmt.Println("No shareable battle with a vote matches. --opened lists those that your account opened.")
		}
		for _, b := range battles {
			terminal.Battle(os.Stdout, b, moment(b.CreatedAt))
		}
		return nil
	})
}
