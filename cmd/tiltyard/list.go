package main

import (
	"context"
	"fmt"
	"os"

	"github.com/tiltyard/tiltyard/internal/client"
	"github.com/tiltyard/tiltyard/internal/terminal"
)

type listCmd struct {
	Mine      bool                      `xor:"developer" help:"Only your own."`
	Developer string                    `xor:"developer" placeholder:"UID" help:"Only this developer's."`
	Status    []client.SubmissionStatus `placeholder:"STATUS" help:"Only these of pending, deployed, protected, inactive, failed and torndown."`
	Search    string                    `placeholder:"TEXT" help:"Only those with this in the slug, the display name, the model name or the repo."`
	Limit     uint                      `default:"50" help:"The most rows, or 0 for all."`
	JSONFlag  `embed:""`
	Remote    `embed:""`
}

func (c *listCmd) Run(ctx context.Context) (err error) {
	if c.Mine {
		viewer, err := c.viewer(ctx)
		if err != nil {
			return err
		}
		c.Developer = viewer.Uid
	}
	where := &client.SubmissionWhereInput{StatusIn: c.Status}
	if c.Search != "" {
		where.Or = []client.SubmissionWhereInput{
			{SlugContainsFold: &c.Search}, {DisplayNameContainsFold: &c.Search}, {ModelNameContainsFold: &c.Search}, {ModelRepoContainsFold: &c.Search},
		}
	}
	rows, more, err := collect(c.Limit, func(after *string) (rows []client.Summary, next *string, err error) {
		page, err := client.ListSubmissions(ctx, c.api, after, optional(c.Developer), where)
		for _, edge := range page.Submissions.Edges {
			rows = append(rows, edge.Node)
		}
		return rows, nextPage(&page.Submissions.PageInfo), err
	})
	if err != nil {
		return err
	}
	defer noteMore(more)
	return c.print(rows, func() error {
		table := terminal.NewTable(os.Stdout, "Slug", "Status", "Size", "Battles", "Rating", "Submitted", "Developer")
		for _, s := range rows {
			rating := "-"
			if s.Rating != nil {
				rating = fmt.Sprintf("%.0f", s.Rating.Value)
			}
			table.Row(terminal.Name(s.Slug, s.DisplayName), s.Status, terminal.Or(s.ModelSize, "-"), s.NumBattles, rating, moment(s.CreatedAt), s.Developer.Uid)
		}
		return table.Flush()
	})
}
