package terminal

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tiltyard/tiltyard/internal/client"
)

// Conversation prints the character and the turns.
func Conversation(w io.Writer, c client.Conversation) {
	if c.Memory != "" {
		fmt.Fprintf(w, "  %s\n", StyleOf(w).Faint(wrap(c.Memory, 2, widthOf(w))))
	}
	for _, message := range c.Messages {
		name := cmp.Or(c.UserName, "User")
		if message.Sender == client.SenderBot {
			name = cmp.Or(c.BotName, "Bot")
		}
		fmt.Fprintf(w, "  %s\n", wrap(name+": "+message.Text, 4, widthOf(w)))
	}
}

// Replies prints the two seats.
func Replies(w io.Writer, a, b string) {
	style := StyleOf(w)
	for i, reply := range []string{a, b} {
		fmt.Fprintf(w, "\n  %s  %s\n", style.Bold("AB"[i:i+1]), wrap(cmp.Or(strings.TrimSpace(reply), "(no text)"), 5, widthOf(w)))
	}
	fmt.Fprintln(w)
}

// Leaderboard prints rows, and what a reader must know to take them rightly.
func Leaderboard(w io.Writer, rows []client.Row, groups int) error {
	if len(rows) == 0 {
		_, err := fmt.Fprintln(w, "No such submission has a rated battle yet.")
		return err
	}
	withGroup := func(group any, cells ...any) []any {
		if groups > 1 {
			return append([]any{group}, cells...)
		}
		return cells
	}
	table := NewTable(w, withGroup("Group", "Rank", "Rating", "95% interval", "Battles", "Voters", "Wins", "Submission")...)
	var reasons []string
	var singleVoter, unattributed bool
	for _, row := range rows {
		s, rank := row.Submission, Rank(row.Rank, row.BestRank, row.WorstRank)
		if reason := Or(s.IneligibleReason, "too few of these battles"); !row.Eligible {
			rank += "*"
			if !slices.Contains(reasons, reason) {
				reasons = append(reasons, reason)
			}
		}
		name, r := Name(s.Slug, s.DisplayName), row.Rating
		singleVoter, unattributed = singleVoter || r.SingleVoter, unattributed || r.NumUnattributed > 0
		table.Row(withGroup(row.Group, rank, fmt.Sprintf("%.0f", r.Value), bounds(r), row.NumBattles, VoterCount(r.NumVoters, r.NumUnattributed), Percent(&row.WinRatio), name)...)
	}
	err := table.Flush()
	if reasons != nil {
		fmt.Fprintln(w, "* Provisional:", Line(strings.Join(reasons, ", ")))
	}
	if singleVoter {
		fmt.Fprintln(w, SingleVoterNote)
	}
	if unattributed {
		fmt.Fprintln(w, UnattributedNote)
	}
	if groups > 1 {
		fmt.Fprintln(w, "No battles connect the groups, so ratings compare only within one.")
	}
	return err
}

// Rank writes a place, with the range that the errors allow if there is one.
func Rank(rank, best, worst int) string {
	if best == worst {
		return fmt.Sprint(rank)
	}
	return fmt.Sprintf("%d (%d-%d)", rank, best, worst)
}

// The notes under a table that has a column of VoterCount.
const (
	SingleVoterNote  = "A rating from 1 voter is that voter's taste: its interval says nothing of anybody else's."
	UnattributedNote = "? Some battles have no known voter, and are taken as independent."
)

// VoterCount writes how many voters a rating rests on, with a question mark if some are not known.
func VoterCount(voters, unattributedBattles int) string {
	switch {
	case unattributedBattles == 0:
		return fmt.Sprint(voters)
	case voters == 0:
		return "?"
	}
	return fmt.Sprintf("%d+?", voters)
}

// Interval writes a rating's bounds, and whose votes they rest on if that is known.
func Interval(r client.Rating) string {
	switch {
	case r.NumVoters == 0:
		return bounds(r)
	case r.SingleVoter:
		return bounds(r) + ", one voter's taste"
	}
	return fmt.Sprintf("%s, from %s voters", bounds(r), VoterCount(r.NumVoters, r.NumUnattributed))
}

func bounds(r client.Rating) string { return fmt.Sprintf("%.0f to %.0f", r.Low, r.High) }
