package main

import (
	"context"
	"fmt"
	"os"

	"github.com/dustin/go-humanize/english"

	"github.com/tiltyard/tiltyard/internal/client"
	"github.com/tiltyard/tiltyard/internal/terminal"
)

type votersCmd struct {
	List    votersListCmd    `cmd:"" default:"withargs" help:"List voters, by their share of the votes or by an oddity."`
	Void    votersVoidCmd    `cmd:"" help:"Take a voter's votes and feedback, past and future, out of every figure and later training."`
	Restore votersRestoreCmd `cmd:"" help:"Undo void."`
	Erase   votersEraseCmd   `cmd:"" help:"Delete a voter's name and the text of their battles and recorded chats, for good."`
}

type votersListCmd struct {
	Developer string            `placeholder:"UID" help:"Only this account's. By default your own, or all for an admin."`
	Odd       bool              `help:"Only those with an oddity."`
	Void      bool              `help:"Only those who are void."`
	Sort      client.VoterOrder `default:"share" help:"Or by an oddity: one-seat, against-crowd."`
	Limit     uint              `default:"50" help:"The most rows, or 0 for all."`
	JSONFlag  `embed:""`
	Remote    `embed:""`
}

func (c *votersListCmd) Run(ctx context.Context) error {
	where := &client.VoterFilter{Developer: optional(c.Developer), Odd: optional(c.Odd), Void: optional(c.Void)}
	voters, more, err := collect(c.Limit, func(after *string) (voters []client.Voter, next *string, err error) {
		page, err := client.ListVoters(ctx, c.api, after, where, c.Sort)
		for _, edge := range page.Voters.Edges {
			voters = append(voters, edge.Node)
		}
		return voters, nextPage(&page.Voters.PageInfo), err
	})
	if err != nil {
		return err
	}
	defer noteMore(more)
	return c.print(voters, func() error { return terminal.Voters(os.Stdout, voters) })
}

// NamedVoter is the arguments of the commands that change a voter.
type NamedVoter struct {
	Voter     string `arg:"" help:"The voter's name, from the list. \"\" is the account itself."`
	Developer string `placeholder:"UID" help:"The voter's account, if an admin names another than their own."`
	JSONFlag  `embed:""`
	Remote    `embed:""`
}

func (v *NamedVoter) input() client.VoterVoidInput {
	return client.VoterVoidInput{Voter: v.Voter, Developer: optional(v.Developer)}
}

// report prints a sentence that has a place for the number of votes.
func (v *NamedVoter) report(format string, votes *int) error {
	return v.print(map[string]*int{"battles": votes}, func() error {
		_, err := fmt.Printf(format+"\n", english.Plural(terminal.Or(votes, 0), "vote", ""))
		return err
	})
}

type votersVoidCmd struct {
	NamedVoter `embed:""`
}

func (c *votersVoidCmd) Run(ctx context.Context) error {
	response, err := client.VoidVoter(ctx, c.api, c.input())
	if err != nil {
		return err
	}
	return c.report("The voter is void, and %s left the ratings. `tiltyard voters restore` undoes this.", response.VoterVoid.Battles)
}

type votersRestoreCmd struct {
	NamedVoter `embed:""`
}

func (c *votersRestoreCmd) Run(ctx context.Context) error {
	response, err := client.RestoreVoter(ctx, c.api, c.input())
	if err != nil {
		return err
	}
	return c.report("The voter counts, and %s came back.", response.VoterRestore.Battles)
}

type votersEraseCmd struct {
	NamedVoter `embed:""`
}

func (c *votersEraseCmd) Run(ctx context.Context) error {
	response, err := client.EraseVoter(ctx, c.api, client.VoterEraseInput(c.input()))
	if err != nil {
		return err
	}
	battles, replies := terminal.Or(response.VoterErase.Battles, 0), terminal.Or(response.VoterErase.Replies, 0)
	return c.print(map[string]int{"battles": battles, "replies": replies}, func() error {
		_, err := fmt.Printf("Erased the text of %s and %s.\n", english.Plural(battles, "battle", ""), english.Plural(replies, "recorded reply", "recorded replies"))
		return err
	})
}
