package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/tiltyard/tiltyard/internal/battlelog"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/rating"
	"github.com/tiltyard/tiltyard/internal/terminal"
)

type rateCmd struct {
	File         string  `arg:"" help:"A battle log as CSV, JSON or JSONL, plain or gzipped. - reads standard input."`
	Prior        float64 `default:"1" help:"Virtual ties for each model. 0 gives plain maximum likelihood."`
	Independent  bool    `help:"Take votes as independent, though the log has a voter column."`
	JSON         bool    `help:"Print JSON instead of a table."`
	MaxLineBytes int     `default:"16777216" help:"The longest line, row or JSON object to accept."`
	MaxModels    int     `default:"100000" help:"The most models to accept."`
}

// rateGCPercent keeps the garbage of reading from doubling the heap. What stays has few pointers, so collecting is cheap.
const rateGCPercent = 40

// rateReport is what the command prints.
type rateReport struct {
	Models      []rateRow        `json:"models"`
	Source      battlelog.Source `json:"source"`
	Battles     int              `json:"battles"`
	Voters      int              `json:"voters"`
	Independent bool             `json:"independent"`
	Groups      int              `json:"groups"`
	Prior       float64          `json:"prior"`
	SelfBattles int              `json:"selfBattles"`
	Unpaired    int              `json:"unpaired"`
	NotBlind    int              `json:"notBlind"`
	Mirrored    int              `json:"mirrored"`
	Warnings    []string         `json:"warnings"`
}

type rateRow struct {
	Model         string  `json:"model"`
	Rating        float64 `json:"rating"`
	StandardError float64 `json:"standardError"`
	Low           float64 `json:"low"`
	High          float64 `json:"high"`
	Group         int     `json:"group"`
	Rank          int     `json:"rank"`
	BestRank      int     `json:"bestRank"`
	WorstRank     int     `json:"worstRank"`
	Battles       int     `json:"battles"`
	rating.Record
	rating.Support
}

func (c *rateCmd) Run(ctx context.Context) error {
	debug.SetGCPercent(rateGCPercent)
	// A read from a terminal or a pipe cannot be interrupted, so a signal must not wait for it.
	done := make(chan error, 1)
	go func() { done <- c.run(ctx, os.Stdin, os.Stdout, os.Stderr) }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *rateCmd) run(ctx context.Context, in io.Reader, stdout, stderr io.Writer) error {
	if err := rating.ValidatePrior(c.Prior); err != nil {
		return err
	}
	if c.File != "-" {
		file, err := os.Open(c.File)
		if err != nil {
			return err
		}
		defer file.Close()
		in = file
	}
	report, err := c.rate(ctx, in)
	if errors.Is(err, battlelog.ErrLineTooLong) {
		return fmt.Errorf("%w If there is none, raise --max-line-bytes", err)
	} else if err != nil {
		return err
	}
	for _, warning := range report.Warnings {
		fmt.Fprintln(stderr, "warning:", warning)
	}
	out := bufio.NewWriter(stdout)
	if c.JSON {
		err = terminal.JSON(out, report)
	} else {
		err = report.printTable(out)
	}
	return errors.Join(err, out.Flush())
}

func (c *rateCmd) rate(ctx context.Context, in io.Reader) (*rateReport, error) {
	log, err := battlelog.NewReader(ctx, in, battlelog.Options{MaxLineBytes: c.MaxLineBytes, MaxModels: c.MaxModels})
	if err != nil {
		return nil, err
	}
	tally, err := log.Tally()
	if err != nil {
		return nil, err
	}
	board, err := rating.Fit(ctx, tally.Counts, rating.Options{Prior: c.Prior, Voters: tally.VoterCounts})
	if unbounded, ok := errors.AsType[*rating.UnboundedError](err); ok {
		return nil, rateUnboundedFault(unbounded, tally.Names)
	}
	if err != nil {
		return nil, err
	}
	if c.Independent {
		board = board.Independent()
	}
	summary := log.Summary()
	report := &rateReport{
		Models: rateRows(board, tally.Names), Source: summary.Source, Battles: summary.Battles, Groups: len(board.Groups),
		Prior: c.Prior, SelfBattles: summary.SelfBattles, Unpaired: summary.Unpaired, NotBlind: summary.NotBlind, Mirrored: summary.Mirrored,
		Voters: tally.NumVoters(), Independent: c.Independent || tally.NumVoters() == 0,
		Warnings: append(append([]string{}, summary.Warnings...), tally.Warnings...),
	}
	if slices.ContainsFunc(report.Models, rateRow.SingleVoter) {
		report.Warnings = append(report.Warnings, terminal.SingleVoterNote)
	}
	if report.Groups > 1 {
		report.Warnings = append(report.Warnings,
			fmt.Sprintf("The models form %d groups that never met. Ratings compare only within a group.", report.Groups))
	}
	return report, nil
}

func rateUnboundedFault(unbounded *rating.UnboundedError, names []string) error {
	const most = 5
	var list []string
	for _, id := range unbounded.Models[:min(most, len(unbounded.Models))] {
		list = append(list, strconv.Quote(names[id]))
	}
	if more := len(unbounded.Models) - most; more > 0 {
		list = append(list, fmt.Sprintf("and %d more", more))
	}
	return fault.New(fault.InvalidInput, "With --prior 0 there are no finite ratings, because %s %s every battle against the rest.",
		strings.Join(list, ", "), unbounded.Verb()).WithHint("Leave out --prior.")
}

func rateRows(board *rating.Board, names []string) []rateRow {
	ids := make([]rating.ID, len(board.Ratings))
	for i, r := range board.Ratings {
		ids[i] = r.Model
	}
	ranks, rows, group := board.Ranks(ids), make([]rateRow, len(ids)), 0
	for i, r := range board.Ratings {
		if r.Group != board.Groups[group] {
			group++
		}
		rank := ranks[r.Model]
		low, high := r.Interval()
		rows[i] = rateRow{
			Model: names[r.Model], Rating: r.Value, StandardError: r.StandardError, Low: low, High: high, Group: group + 1,
			Rank: rank.Place, BestRank: rank.Best, WorstRank: rank.Worst, Battles: r.Battles(), Record: r.Record, Support: r.Support,
		}
	}
	return rows
}

// printTable puts the name last, where its width on a terminal cannot move the other columns.
func (r *rateReport) printTable(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	// ifVoters leaves out the cell of a log that names none.
	ifVoters := func(cell string) string {
		if r.Voters == 0 {
			return ""
		}
		return cell + "\t"
	}
	for i, row := range r.Models {
		if i == 0 || row.Group != r.Models[i-1].Group {
			if i > 0 {
				fmt.Fprintln(table)
			}
			if r.Groups > 1 {
				fmt.Fprintf(table, "Group %d\n", row.Group)
			}
			fmt.Fprintln(table, "Rank\tRange\tRating\t95% interval\tBattles\t"+ifVoters("Voters")+"Win rate\t  Model")
		}
		fmt.Fprintf(table, "%d\t%d-%d\t%.1f\t%.0f to %.0f\t%d\t%s%.1f%%\t  %s\n", row.Rank, row.BestRank, row.WorstRank,
			row.Rating, row.Low, row.High, row.Battles, ifVoters(terminal.VoterCount(row.NumVoters, row.NumUnattributed)),
			100*row.WinRatio(), terminal.Line(row.Model))
	}
	fmt.Fprintf(table, "\nBattles: %d. Models: %d. Format: %s.\n", r.Battles, len(r.Models), r.Source)
	r.printVoters(table)
	if r.SelfBattles > 0 {
		fmt.Fprintf(table, "Skipped battles of a model against itself: %d.\n", r.SelfBattles)
	}
	if r.Unpaired > 0 {
		fmt.Fprintf(table, "Skipped rows with no rating or no other model: %d.\n", r.Unpaired)
	}
	if r.Mirrored > 0 {
		fmt.Fprintf(table, "Skipped mirror images of other rows: %d.\n", r.Mirrored)
	}
	return table.Flush()
}

func (r *rateReport) printVoters(out io.Writer) {
	switch {
	case r.Voters == 0:
		return
	case r.Independent:
		fmt.Fprintf(out, "Voters: %d. The intervals and ranges do not allow for them.\n", r.Voters)
	default:
		fmt.Fprintf(out, "Voters: %d. The intervals and ranges allow for them.\n", r.Voters)
	}
	if slices.ContainsFunc(r.Models, func(row rateRow) bool { return row.NumUnattributed > 0 }) {
		fmt.Fprintln(out, terminal.UnattributedNote)
	}
}
