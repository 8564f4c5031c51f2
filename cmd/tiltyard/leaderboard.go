package main

import (
	"context"
	"os"

	"github.com/tiltyard/tiltyard/internal/client"
	"github.com/tiltyard/tiltyard/internal/terminal"
)

type leaderboardCmd struct {
	Adjusted    bool                         `help:"Take out the effects of seat and reply length."`
	Independent bool                         `help:"Take votes as independent, where intervals and rank ranges would allow for voters."`
	Eligible    bool                         `help:"Leave out provisional ranks."`
	Developer   string                       `placeholder:"UID" help:"Only this developer's."`
	Status      []client.SubmissionStatus    `placeholder:"STATUS" help:"Only these of deployed, protected, inactive and torndown."`
	Search      string                       `placeholder:"TEXT" help:"Only those with this in the slug, the display name, the model name or the repo."`
	Tag         string                       `placeholder:"TAG" help:"Rate by the battles with this tag that your account opened, or everyone's for an admin."`
	Sort        client.LeaderboardOrderField `default:"rank" help:"Or, from the highest: rating, num-battles, win-ratio, size, created-at, family-friendly, throughput."`
	Limit       uint                         `default:"50" help:"The most rows, or 0 for all."`
	JSONFlag    `embed:""`
	Remote      `embed:""`
}

func (c *leaderboardCmd) Run(ctx context.Context) error {
	where := &client.LeaderboardFilter{Eligible: optional(c.Eligible), Developer: optional(c.Developer), StatusIn: c.Status, Search: optional(c.Search)}
	order := &client.LeaderboardOrder{Field: c.Sort, Direction: client.OrderDirectionDesc}
	if c.Sort == client.LeaderboardOrderFieldRank {
		order.Direction = client.OrderDirectionAsc
	}
	var groups int
	rows, more, err := collect(c.Limit, func(after *string) ([]client.Row, *string, error) {
		page, err := client.ListLeaderboard(ctx, c.api, after, where, order, c.Adjusted, c.Independent, optional(c.Tag))
		groups = page.Leaderboard.Groups
		return page.Leaderboard.Rows(), nextPage(&page.Leaderboard.PageInfo), err
	})
	if err != nil {
		return err
	}
	defer noteMore(more)
	return c.print(rows, func() error { return terminal.Leaderboard(os.Stdout, rows, groups) })
}
