package main

import (
	"context"
	"fmt"
	"os"

	"github.com/dustin/go-humanize/english"

	"github.com/tiltyard/tiltyard/internal/client"
	"github.com/tiltyard/tiltyard/internal/terminal"
)

type segmentsCmd struct {
	Slug       string `arg:"" help:"The submission."`
	Prefix     string `placeholder:"TEXT" help:"Only the tags that begin with this, such as lang:."`
	MinBattles int    `default:"1" help:"Only the segments with at least so many battles."`
	Limit      int    `placeholder:"N" help:"The most rows: 50 by default, and at most the server's size of a page."`
	JSONFlag   `embed:""`
	Remote     `embed:""`
}

func (c *segmentsCmd) Run(ctx context.Context) error {
	// Without a key the server shows no segment, and gives no reason.
	if _, err := c.viewer(ctx); err != nil {
		return err
	}
	response, err := client.GetSegments(ctx, c.api, c.Slug, optional(c.Limit), optional(c.Prefix), c.MinBattles)
	if err != nil {
		return err
	}
	s := response.Submission
	if s == nil {
		return errNoSubmission(c.Slug)
	}
	return c.print(s.Segments, func() error {
		fmt.Printf("%s: %s, and a win ratio of %s.\n",
			terminal.Line(terminal.Name(s.Slug, s.DisplayName)), english.Plural(s.NumBattles, "rated battle", ""), terminal.Percent(s.WinRatio))
		return terminal.Segments(os.Stdout, s.Segments)
	})
}
