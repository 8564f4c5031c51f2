package preference

import (
	"context"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/prompt"
)

func TestAScoreIsTheWeightedSumOfStyleAndState(t *testing.T) {
	t.Parallel()
	reward, err := Load(strings.NewReader(versionOne))
	require.NoError(t, err)
	ten := func(context.Context, prompt.Conversation, []string) ([][]float32, error) {
		return [][]float32{{10}}, nil
	}

	scores, err := reward.Score(t.Context(), ten, asking("Hi"), []string{" Well?\nYes!"})
	require.NoError(t, err)
	length := math.Log(11.0 / 150)
	assert.InDelta(t, length+0.5*length*length+100*math.Ln2+4+5+6+2*10, scores[0], 1e-4)

	_, err = reward.Score(t.Context(), hashedStates, asking("Hi"), []string{"Yes"})
	require.ErrorContains(t, err, "weights for a state of 1 values, but the first 2 layers of a/b give 24")
	_, err = reward.Score(t.Context(), nil, asking("Hi"), []string{"Yes"})
	assert.ErrorContains(t, err, "needs its backbone")
}

func TestStyleSeesEachHabit(t *testing.T) {
	t.Parallel()
	style := newStyleReader(prompt.Conversation{Messages: []prompt.Message{
		{Sender: prompt.Bot, Text: "Welcome to my castle."}, {Sender: prompt.User, Text: "Where is the dragon? 龙在哪里"},
	}})
	for reply, want := range map[string]map[string]float64{
		" \n":                     {"empty": 1},
		"and then the":            {},
		"no no no no no no":       {"repetition": 0.75},
		`"Go."`:                   {"finished": 1},
		"*waves*":                 {"finished": 1, "markup": 1},
		"1. Eggs\n2. Milk":        {"markup": 1, "lineBreaks": math.Ln2},
		"WHERE is the horse?":     {"finished": 1, "question": 1, "echoesUser": 0.5},
		"Welcome to my castle! 🙂": {"finished": 1, "exclamation": 1, "repeatsBot": 1},
		"龙在哪里？":                   {"finished": 1, "question": 1, "echoesUser": 1},
	} {
		features := style.features(reply)
		require.Len(t, features, len(styleNames))
		for i, name := range styleNames[2:] {
			assert.InDelta(t, want[name], features[2+i], 1e-9, "%s of %q", name, reply)
		}
	}
}

func TestTwoSpellingsOfATextAreOneText(t *testing.T) {
	t.Parallel()
	const composed, decomposed = "Caf\u00e9 au lait", "Cafe\u0301 au lait\n"
	assert.Equal(t, newStyleReader(asking(composed)).features(composed), newStyleReader(asking(decomposed)).features(composed))
	assert.Equal(t, newStyleReader(asking(composed)).features(composed), newStyleReader(asking(composed)).features(decomposed))
	assert.Equal(t, promptKey(Pair{Conversation: asking(composed)}), promptKey(Pair{Conversation: asking(decomposed)}))
	assert.Equal(t, StateKey(Backbone{}, asking(composed), composed), StateKey(Backbone{}, asking(decomposed), decomposed))
}
