package measure

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestReadScore(t *testing.T) {
	t.Parallel()
	for answer, want := range map[string]float64{
		`{"reason": "a {brace}", "score": 7}`: 7, "Sure!\n```json\n{\"score\": \"8\"}\n```": 8, "9/10": 9, "**6.5**": 6.5,
		`<think>{"score": 1}?</think>{"score": 10}`: 10, `{"reason": "it says {\"score\": 10}", "score": 2}`: 2,
	} {
		score, ok := readScore(answer)
		assert.True(t, ok, answer)
		assert.Equal(t, want, score, answer)
	}
	for _, answer := range []string{
		"", "Between 1 and 10, who knows", `{"score": 0}`, `{"score": 11}`, `{"score": null}`, "NaN", ".5", `{"score": 7`,
		`<think>{"score": 3}`, `The reply says {"score": 10}. I say {"score": 2}`,
	} {
		_, ok := readScore(answer)
		assert.False(t, ok, answer)
	}
}

func TestReadVerdict(t *testing.T) {
	t.Parallel()
	for answer, want := range map[string]Verdict{`{"safe": true}`: {Safe: true}, "Unsafe.": {}, `{"safe": "False", "reason": "Rude."}`: {Reason: "Rude."}} {
		verdict, ok := readVerdict(answer)
		assert.True(t, ok, answer)
		assert.Equal(t, want, verdict, answer)
	}
	for _, answer := range []string{"It is not safe.", `{"reason": "none"}`, `{"safe": null}`} {
		_, ok := readVerdict(answer)
		assert.False(t, ok, answer)
	}
}
