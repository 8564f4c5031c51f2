package pairs

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tiltyard/tiltyard/ent"
)

// turnOf reads replies such as "A:retried B:retry,liked". All are of one chat, unless they are marked apart.
func turnOf(description string) (turn []*ent.RecordedReply) {
	for word := range strings.FieldsSeq(description) {
		name, marks, _ := strings.Cut(word, ":")
		has := func(mark string) bool { return strings.Contains(","+marks+",", ","+mark+",") }
		r := &ent.RecordedReply{ID: name, Liked: has("liked"), Disliked: has("disliked"), Edited: has("edited"), Retried: has("retried"), Continued: has("answered")}
		if has("retry") {
			r.RetriesID = turn[len(turn)-1].ID
		}
		if has("apart") {
			r.ChatID = "another"
		}
		turn = append(turn, r)
	}
	return turn
}

func TestWhatTheSignalsOfATurnPrefer(t *testing.T) {
	t.Parallel()
	for description, want := range map[string]string{
		"A:liked":                           "",
		"A B":                               "",
		"A:retried B:retry":                 "B>A RETRY",
		"A:retried B:retry,retried C:retry": "",
		"A:retried B:retry,retried C:retry,answered": "C>A RETRY, C>B RETRY",
		"A:retried B:retry,edited":                   "B>A RETRY",
		"A:retried B:retry,disliked":                 "",
		"A:retried,answered B:retry":                 "A>B RETRY",
		"A:retried,liked B:retry":                    "A>B LIKE",
		"A:retried,liked B:retry,liked":              "",
		"A:retried,liked B:retry,answered":           "",
		"A:retried,disliked B:retry,liked":           "B>A RETRY",
		"A:liked B:disliked,apart":                   "A>B LIKE",
		"A B:liked,apart":                            "B>A LIKE",
		"A B:answered,apart":                         "",
		"A:disliked,answered B:apart":                "B>A LIKE",
		"A:retried B:retry,retried,answered C:retry": "B>A RETRY, B>C RETRY",
		"A:retried B:retry,answered C:liked,apart":   "B>A RETRY",
	} {
		var got []string
		for _, c := range choicesIn(turnOf(description)) {
			got = append(got, fmt.Sprintf("%s>%s %s", c.chosen.ID, c.rejected.ID, c.signal))
			anchor := c.anchor()
			assert.True(t, anchor.Liked || anchor.Disliked || anchor.Retried || anchor.RetriesID != "", "a reading would pass over %s", description)
		}
		assert.Equal(t, want, strings.Join(got, ", "), description)
	}
}
