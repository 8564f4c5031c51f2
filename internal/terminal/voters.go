package terminal

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/tiltyard/tiltyard/internal/client"
)

var oddityWords = map[client.VoterOddity]string{client.VoterOddityOneSeat: "one seat", client.VoterOddityAgainstCrowd: "against the crowd"}

// Voters prints a list of voters.
func Voters(w io.Writer, voters []client.Voter) error {
	if len(voters) == 0 {
		_, err := fmt.Fprintln(w, "There is no such voter with a rated vote.")
		return err
	}
	table := NewTable(w, "Votes", "Share", "First seat", "Against crowd", "Notes", "Account", "Voter")
	for _, v := range voters {
		var notes []string
		if v.Void {
			notes = append(notes, "void")
		}
		for _, oddity := range v.Oddities {
			notes = append(notes, cmp.Or(oddityWords[oddity], string(oddity)))
		}
		table.Row(v.NumVotes, Percent(&v.Share), Percent(v.FirstSeatShare), Percent(v.AgainstCrowdShare),
			cmp.Or(strings.Join(notes, ", "), "-"), v.Developer, cmp.Or(v.Name, `"" (the account itself)`))
	}
	return table.Flush()
}
