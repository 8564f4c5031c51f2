package terminal

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/tiltyard/tiltyard/internal/client"
)

// Rate writes a share with its interval.
func Rate(r client.Rate) string {
	return fmt.Sprintf("%.0f%% (%.0f to %.0f)", 100*r.Value, 100*r.Low, 100*r.High)
}

// Rates prints a submission's rates, and under them those of each tag.
func Rates(w io.Writer, s *client.GetRatesSubmission) error {
	if s == nil || s.Feedback.NumReplies == 0 {
		_, err := fmt.Fprintln(w, "No recorded reply counts. A developer's chats with a public submission of their own do not.")
		return err
	}
	table := NewTable(w, "Replies", "Voters", "Liked", "Disliked", "Edited", "Retried", "Answered", "Tag")
	row := func(r client.Rates, tag string) {
		table.Row(r.NumReplies, r.NumVoters, Rate(r.Likes), Rate(r.Dislikes), Rate(r.Edits), Rate(r.Retries), Rate(r.Continuations), tag)
	}
	row(s.Feedback, "(all)")
	for _, segment := range s.FeedbackSegments {
		row(segment.Rates, segment.Tag)
	}
	return table.Flush()
}

// Signals names what a user did with a reply.
func Signals(r client.RecordedReply) string {
	var done []string
	for i, is := range []bool{r.Liked, r.Disliked, r.Edited, r.Retried, r.Continued} {
		if is {
			done = append(done, []string{"liked", "disliked", "edited", "retried", "answered"}[i])
		}
	}
	return cmp.Or(strings.Join(done, ", "), "none")
}

// RecordedReplies prints a list of recorded replies, each with the beginning of its text.
func RecordedReplies(w io.Writer, replies []client.RecordedReply) error {
	if len(replies) == 0 {
		_, err := fmt.Fprintln(w, "There is no such recorded reply that you may read.")
		return err
	}
	table := NewTable(w, "Id", "Submission", "Feedback", "Reply")
	for _, r := range replies {
		table.Row(r.Id, cmp.Or(Or(r.Submission, client.RecordedReplySubmission{}).Slug, "-"), Signals(r), fmt.Sprintf("%.60s", Or(r.Text, "(deleted)")))
	}
	return table.Flush()
}
