package main

import (
	"context"
	"fmt"
	"os"
	"strconv"

	"github.com/tiltyard/tiltyard/internal/client"
	"github.com/tiltyard/tiltyard/internal/terminal"
)

type aliasCmd struct {
	List     aliasListCmd     `cmd:"" default:"withargs" help:"List the aliases with their targets."`
	Set      aliasSetCmd      `cmd:"" help:"Point an alias, new or not, at a deployed submission. For admins."`
	Rollback aliasRollbackCmd `cmd:"" help:"Point an alias at its previous target. Each further one goes a step further back. For admins."`
	History  aliasHistoryCmd  `cmd:"" help:"List the moves of an alias, the newest first. For admins."`
	Delete   aliasDeleteCmd   `cmd:"" help:"Remove an alias. Its history stays, and rollback brings it back. For admins."`
}

type aliasListCmd struct {
	JSONFlag `embed:""`
	Remote   `embed:""`
}

func (c *aliasListCmd) Run(ctx context.Context) error {
	response, err := client.ListAliases(ctx, c.api)
	if err != nil {
		return err
	}
	return c.print(response.Aliases, func() error { return terminal.Aliases(os.Stdout, response.Aliases) })
}

// MovedAlias is what the commands that give an alias a target share.
type MovedAlias struct {
	Name     string `arg:"" help:"The alias, such as production."`
	Note     string `placeholder:"TEXT" help:"Why, for the history."`
	JSONFlag `embed:""`
	Remote   `embed:""`
}

func (m *MovedAlias) report(alias *client.Alias) error {
	return m.print(alias, func() error { return terminal.Aliases(os.Stdout, []client.Alias{*alias}) })
}

type aliasSetCmd struct {
	MovedAlias `embed:""`
	Slug       string `arg:"" help:"Its new target."`
}

func (c *aliasSetCmd) Run(ctx context.Context) error {
	response, err := client.SetAlias(ctx, c.api, client.AliasSetInput{Name: c.Name, Submission: c.Slug, Note: optional(c.Note)})
	if err != nil {
		return err
	}
	return c.report(response.AliasSet.Alias)
}

type aliasRollbackCmd struct {
	MovedAlias `embed:""`
	From       string `placeholder:"SLUG" help:"Do nothing and fail unless the alias points at this one now."`
}

func (c *aliasRollbackCmd) Run(ctx context.Context) error {
	response, err := client.RollBackAlias(ctx, c.api, client.AliasRollbackInput{Name: c.Name, From: optional(c.From), Note: optional(c.Note)})
	if err != nil {
		return err
	}
	return c.report(response.AliasRollback.Alias)
}

type aliasHistoryCmd struct {
	Name     string `arg:"" help:"The alias."`
	Limit    uint   `default:"50" help:"The most rows, or 0 for all."`
	JSONFlag `embed:""`
	Remote   `embed:""`
}

func (c *aliasHistoryCmd) Run(ctx context.Context) error {
	var before *int
	changes, more, err := collect(c.Limit, func(*string) ([]client.AliasChange, *string, error) {
		page, err := client.ListAliasChanges(ctx, c.api, c.Name, before)
		changes := page.AliasHistory
		if len(changes) == 0 || changes[len(changes)-1].Number == 1 {
			return changes, nil, err
		}
		before = &changes[len(changes)-1].Number
		return changes, new(strconv.Itoa(*before)), err
	})
	if err != nil {
		return err
	}
	defer noteMore(more)
	return c.print(changes, func() error {
		if len(changes) == 0 {
			_, err := fmt.Printf("No move of an alias %.64q has been recorded.\n", c.Name)
			return err
		}
		table := terminal.NewTable(os.Stdout, "When", "Reason", "By", "From", "To", "Detail")
		for _, change := range changes {
			table.Row(moment(change.At), change.Reason, terminal.Or(change.Actor, "-"),
				terminal.NameOf(change.From, "-"), terminal.NameOf(change.To, "-"), terminal.Or(change.Detail, "-"))
		}
		return table.Flush()
	})
}

type aliasDeleteCmd struct {
	Name   string `arg:"" help:"The alias."`
	Remote `embed:""`
}

func (c *aliasDeleteCmd) Run(ctx context.Context) error {
	if _, err := client.DeleteAlias(ctx, c.api, c.Name); err != nil {
		return err
	}
	_, err := fmt.Printf("The alias is deleted. `tiltyard alias rollback %s` brings it back.\n", terminal.Line(c.Name))
	return err
}
