package chat

import (
	"cmp"
	"strings"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/internal/replytext"
)

// trims reports whether a cut reply of the speaker loses its unfinished end. What has been streamed cannot be taken back.
func (o Options) trims(speaker *ent.Submission) bool {
	return o.params(speaker).TrimUnfinished && o.OnText == nil
}

// finish returns a text as the user gets it, and how it ends.
func finish(text string, truncated, trims bool) (string, replytext.Ending) {
	switch {
	case !truncated:
		return strings.TrimSpace(text), replytext.Natural
	case trims:
		return replytext.TrimUnfinished(text)
	}
	return strings.TrimSpace(text), replytext.Broken
}

// best returns the index of the highest reward among the candidates with the mildest flaw.
func best(candidates []Candidate) int {
	winner := 0
	for i, c := range candidates {
		w := candidates[winner]
		if cmp.Or(cmp.Compare(w.severity(), c.severity()), cmp.Compare(*c.Reward, *w.Reward)) > 0 {
			winner = i
		}
	}
	return winner
}

func (c Candidate) severity() int {
	if c.Flaw == nil {
		return 0
	}
	return c.Flaw.Severity()
}
