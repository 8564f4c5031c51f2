package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/tiltyard/tiltyard/internal/client"
	"github.com/tiltyard/tiltyard/internal/probe"
	"github.com/tiltyard/tiltyard/internal/settings"
	"github.com/tiltyard/tiltyard/internal/terminal"
)

type compareCmd struct {
	Slugs         []string               `arg:"" help:"2 to 8 of your submissions, or the id of a comparison to go on with."`
	Conversations string                 `placeholder:"FILE" help:"What they answer, in JSON, JSON Lines or YAML. By default the built-in conversations."`
	Count         int                    `placeholder:"N" help:"Use only the first so many conversations."`
	Judge         client.ComparisonJudge `placeholder:"JUDGE" help:"chat-model, reward-model or owner. By default the first that is at hand."`
	RewardModelOf string                 `placeholder:"SLUG" help:"The submission whose reward model judges, or a learned reward."`
	Record        bool                   `help:"Play nothing, and print what the public battles say of any two submissions."`
	JSONFlag      `embed:""`
	Remote        `embed:""`
}

func (c *compareCmd) Run(ctx context.Context) error {
	if c.Record {
		return c.record(ctx)
	}
	id, err := c.begin(ctx)
	if err != nil {
		return err
	}
	progress := os.Stdout
	if c.JSON {
		progress = os.Stderr
	}
	comparison, err := c.played(ctx, id, progress)
	if err != nil {
		return err
	}
	comparison, err = c.judge(ctx, comparison, progress)
	if err != nil {
		return err
	}
	return c.print(comparison, func() error { return printStandings(comparison) })
}

// begin returns the id of the comparison, which it creates unless it was given one.
func (c *compareCmd) begin(ctx context.Context) (string, error) {
	if len(c.Slugs) == 1 {
		return c.Slugs[0], nil
	}
	input := client.ComparisonCreateInput{Submissions: c.Slugs, NumConversations: optional(c.Count), Judge: optional(c.Judge), RewardModelOf: optional(c.RewardModelOf)}
	if c.Conversations != "" {
		text, err := settings.ReadText(c.Conversations, probe.MaxFileBytes)
		if err != nil {
			return "", err
		}
		input.ConversationsFile = &text
	}
	response, err := client.CreateComparison(ctx, c.api, input)
	if err != nil {
		return "", err
	}
	return response.ComparisonCreate.Comparison.Id, nil
}

// played returns the comparison once its run has succeeded.
func (c *compareCmd) played(ctx context.Context, id string, progress io.Writer) (*client.Comparison, error) {
	response, err := client.GetComparison(ctx, c.api, id)
	if err != nil {
		return nil, err
	}
	if response.Comparison == nil {
		return nil, fmt.Errorf("you have no comparison %.60q: to start one, name two or more submissions", id)
	}
	fmt.Fprintln(progress, "Comparison", terminal.Line(id))
	run, err := c.follow(ctx, response.Comparison.Run.Id, progress)
	if err != nil {
		return nil, err
	}
	if err := run.Failure(); err != nil {
		return nil, err
	}
	response, err = client.GetComparison(ctx, c.api, id)
	if err != nil {
		return nil, err
	}
	if response.Comparison == nil {
		return nil, errors.New("the comparison has been deleted")
	}
	return response.Comparison, nil
}

// judge asks for the owner's votes until the matches or the input end.
func (c *compareCmd) judge(ctx context.Context, comparison *client.Comparison, out io.Writer) (*client.Comparison, error) {
	for input := terminal.NewInput(os.Stdin, os.Stderr); comparison.NextMatch != nil; {
		match := comparison.NextMatch
		fmt.Fprintf(out, "\nMatch %d of %d. Ctrl-D stops here and keeps your votes.\n", comparison.NumJudged+1, comparison.NumMatches)
		terminal.Conversation(out, match.Conversation)
		terminal.Replies(out, match.ReplyA, match.ReplyB)
		outcome, err := input.Vote(ctx)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		response, err := client.JudgeMatch(ctx, c.api, match.Id, outcome)
		if err != nil {
			return nil, err
		}
		comparison = response.ComparisonVote.Comparison
	}
	return comparison, nil
}

func printStandings(c *client.Comparison) (err error) {
	fmt.Printf("\nJudged by %s: %d of %d matches on %d conversations.\n", terminal.Line(c.JudgeName), c.NumJudged, c.NumMatches, c.NumConversations)
	if len(c.Standings) > 0 {
		table := terminal.NewTable(os.Stdout, "Rank", "Rating", "95% interval", "Won", "Lost", "Tied", "Submission")
		for _, s := range c.Standings {
			table.Row(terminal.Rank(s.Rank, s.BestRank, s.WorstRank), fmt.Sprintf("%.0f", s.Rating.Value), terminal.Interval(s.Rating), s.Wins, s.Losses, s.Ties,
				terminal.Name(s.Submission.Slug, s.Submission.DisplayName))
		}
		err = errors.Join(table.Flush(), printCategories(c.Standings))
	}
	if slices.ContainsFunc(c.Standings, func(s client.ComparisonStandingsComparisonStanding) bool { return s.Group > 1 }) {
		fmt.Println("The judged matches do not connect all of them yet, so not every two ratings can be compared.")
	}
	if c.NextMatch != nil {
		fmt.Printf("`tiltyard compare %s` goes on with the rest.\n", terminal.Line(c.Id))
	}
	return err
}

// printCategories prints each contestant's weakest, if there are several. The JSON has all.
func printCategories(standings []client.ComparisonStandingsComparisonStanding) error {
	const shown = 3
	table := terminal.NewTable(os.Stdout)
	heading := "\nThe share of matches won in the weakest categories:\n"
	for _, s := range standings {
		if len(s.Categories) > 1 {
			fmt.Print(heading)
			heading = ""
			listed(table, s.Submission.Slug, s.Categories[:min(len(s.Categories), shown)], func(c client.CategoryScore) string {
				return terminal.Category(c, "match", "matches")
			})
		}
	}
	return table.Flush()
}

func (c *compareCmd) record(ctx context.Context) error {
	if len(c.Slugs) != 2 {
		return errors.New("--record takes two submissions")
	}
	response, err := client.GetHeadToHead(ctx, c.api, c.Slugs[0], c.Slugs[1])
	if err != nil {
		return err
	}
	h := response.HeadToHead
	return c.print(h, func() error {
		table := terminal.NewTable(os.Stdout)
		table.Row("Battles", fmt.Sprintf("%s won %d, %s won %d, %d tied",
			terminal.Name(h.A.Slug, h.A.DisplayName), h.AWins, terminal.Name(h.B.Slug, h.B.DisplayName), h.BWins, h.Ties))
		if h.Difference == nil {
			table.Row("Difference", "unknown, since no battles connect them")
			return table.Flush()
		}
		table.Row("Difference", fmt.Sprintf("%+.0f points (%s)", h.Difference.Value, terminal.Interval(*h.Difference)))
		table.Row("Chance", fmt.Sprintf("%s that %s is the stronger", terminal.Percent(h.ChanceABetter), h.A.Slug))
		table.Row("Expected score", terminal.Percent(h.ExpectedScore))
		return table.Flush()
	})
}
