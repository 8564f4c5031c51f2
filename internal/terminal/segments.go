package terminal

import (
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/tiltyard/tiltyard/internal/client"
)

// Segments prints a record by tag.
func Segments(w io.Writer, segments []client.Segment) error {
	if len(segments) == 0 {
		_, err := fmt.Fprintln(w, "No segment that you may read matches.")
		return err
	}
	table := NewTable(w, "Won", "95% interval", "Battles", "Voters", "Tag")
	for _, s := range segments {
		table.Row(Percent(&s.WinRatio.Value), percentRange(s.WinRatio.Low, s.WinRatio.High), s.NumBattles, s.NumVoters, s.Tag)
	}
	return table.Flush()
}

// Category writes a result in one category. The unit is what was judged.
func Category(c client.CategoryScore, unit, units string) string {
	return fmt.Sprintf("%s (%s) of %s in %s",
		Percent(&c.Score.Value), percentRange(c.Score.Low, c.Score.High), english.Plural(c.Count, unit, units), c.Category)
}

func percentRange(low, high float64) string { return Percent(&low) + " to " + Percent(&high) }

// Battle prints a battle that has its vote, with the time of its opening as given.
func Battle(w io.Writer, b client.VotedBattle, opened string) {
	fmt.Fprintf(w, "%s  %s  %s\n", StyleOf(w).Bold(Line(b.Id)), opened, Line(strings.Join(b.Tags, ", ")))
	if b.Conversation == nil {
		fmt.Fprintln(w, "  Its text is gone.")
	} else {
		Conversation(w, *b.Conversation)
		Replies(w, Or(b.ReplyA, ""), Or(b.ReplyB, ""))
	}
	first, second := "A, "+NameOf(b.SubmissionA, "a hidden submission")+",", "B, "+NameOf(b.SubmissionB, "a hidden submission")
	verdict := map[client.Outcome]string{
		client.OutcomeA: "%s beat %s.", client.OutcomeB: "%s lost to %s.", client.OutcomeTie: "%s tied with %s.", client.OutcomeBothBad: "%s and %s, were both bad.",
	}[Or(b.Outcome, client.OutcomeTie)]
	fmt.Fprint(w, "  ", Line(fmt.Sprintf(verdict, first, second)))
	if b.UnratedReason != nil {
		fmt.Fprintf(w, " Not rated: %s.", Line(string(*b.UnratedReason)))
	}
	fmt.Fprint(w, "\n\n")
}
