package terminal

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/tiltyard/tiltyard/internal/client"
)

// Experiment prints how an experiment stands, with every arm and its result.
func Experiment(w io.Writer, e *client.Experiment) error {
	Say(w, "%s", experimentStatus(e))
	if err := armTable(w, e, len(e.Arms), false); err != nil {
		return err
	}
	fmt.Fprintln(w)
	for _, arm := range e.Arms {
		if arm.Detail != nil {
			Say(w, "%s: %s", armName(arm), *arm.Detail)
		}
	}
	if e.Detail != nil {
		Say(w, "%s", *e.Detail)
	}
	Say(w, "%s", experimentResult(e))
	if e.Promoted {
		Say(w, "The alias %s has moved to it. `tiltyard alias rollback %[1]s` undoes that.", *e.Promote)
	}
	for _, warning := range e.Warnings {
		Say(w, "Warning: %s", warning)
	}
	return nil
}

func experimentStatus(e *client.Experiment) string {
	by := "from " + english.Plural(e.NumVoters, "voter", "")
	if e.Comparison != nil {
		by = "judged by " + e.Comparison.JudgeName
	}
	return fmt.Sprintf("%s: %s %s.", e.Status, english.Plural(e.NumBattles, "battle", ""), by)
}

func experimentResult(e *client.Experiment) string {
	chance := Percent(&e.FalseWinnerChance)
	switch {
	case e.FinishedAt == nil:
		return fmt.Sprintf("A challenger wins at an evidence of %.0f. The chance of a false winner is at most %s.", e.EvidenceToWin, chance)
	case e.Winner == nil:
		return "There is no winner."
	}
	name := e.Winner.Slug
	if best := rankedArms(e)[0]; best.Status == client.ArmStatusWon && best.Variation != nil {
		name += " (" + *best.Variation + ")"
	}
	return fmt.Sprintf("The winner is %s. The chance of a false winner was at most %s.", name, chance)
}

// rankedArms has the winner first and the dropped last, and in between those with the best claim first.
func rankedArms(e *client.Experiment) []client.ExperimentArm {
	place := func(arm client.ExperimentArm) int {
		return -slices.Index([]client.ArmStatus{client.ArmStatusUndecided, client.ArmStatusContending, client.ArmStatusWon}, arm.Status)
	}
	claim := func(arm client.ExperimentArm) float64 {
		if arm.WinRatio == nil {
			return 0
		}
		return arm.WinRatio.Low
	}
	return slices.SortedStableFunc(slices.Values(e.Arms), func(a, b client.ExperimentArm) int {
		return cmp.Or(cmp.Compare(place(a), place(b)), cmp.Compare(claim(b), claim(a)))
	})
}

// armTable prints the first so many arms, and then the incumbent. A narrow one has no intervals and no tokens.
func armTable(w io.Writer, e *client.Experiment, most int, narrow bool) error {
	table := NewTable(w)
	row := func(status, battles, won, interval, evidence, seconds, tokens, name any) {
		if narrow {
			table.Row(status, battles, won, evidence, seconds, name)
			return
		}
		table.Row(status, battles, won, interval, evidence, seconds, tokens, name)
	}
	row("Status", "Battles", "Won", "95% interval", "Evidence", "Seconds", "Tokens", "Challenger")
	for _, arm := range rankedArms(e)[:min(most, len(e.Arms))] {
		won, interval := "-", "-"
		if r := arm.WinRatio; r != nil {
			won, interval = Percent(&r.Value), fmt.Sprintf("%.0f%% to %.0f%%", 100*r.Low, 100*r.High)
		}
		row(strings.ToLower(strings.ReplaceAll(string(arm.Status), "_", " ")), arm.Wins+arm.Losses+arm.Ties, won, interval, fmt.Sprintf("%.1f", arm.Evidence),
			measured("%.2f", arm.Cost.MeanSeconds), measured("%.0f", arm.Cost.MeanOutputTokens), armName(arm))
	}
	if most < len(e.Arms) {
		row("", "", "", "", "", "", "", fmt.Sprintf("and %d more", len(e.Arms)-most))
	}
	row("incumbent", e.NumBattles, "", "", "", measured("%.2f", e.IncumbentCost.MeanSeconds), measured("%.0f", e.IncumbentCost.MeanOutputTokens), e.Incumbent.Slug)
	return table.Flush()
}

func armName(arm client.ExperimentArm) string { return Or(arm.Variation, arm.Submission.Slug) }

func measured(format string, value *float64) string {
	if value == nil {
		return "-"
	}
	return fmt.Sprintf(format, *value)
}

// Experiments prints a list of experiments.
func Experiments(w io.Writer, experiments []client.ExperimentSummary) error {
	table := NewTable(w, "Experiment", "Status", "Challengers", "Battles", "Incumbent", "Winner")
	for _, e := range experiments {
		winner := "-"
		if e.Winner != nil {
			winner = e.Winner.Slug
		}
		table.Row(e.Id, e.Status, len(e.Arms), e.NumBattles, e.Incumbent.Slug, winner)
	}
	return table.Flush()
}
