package preference

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/prompt"
)

func asking(text string) prompt.Conversation {
	return prompt.Conversation{Messages: []prompt.Message{{Sender: prompt.User, Text: text}}}
}

// stateOf stands in for a backbone: normal numbers that only the text decides.
func stateOf(text string) []float32 {
	random, state := rand.New(rand.NewChaCha8(hashOf(text))), make([]float32, 24)
	for i := range state {
		state[i] = float32(random.NormFloat64())
	}
	return state
}

func hashedStates(_ context.Context, _ prompt.Conversation, replies []string) (states [][]float32, err error) {
	for _, reply := range replies {
		states = append(states, stateOf(reply))
	}
	return states, nil
}

func withBackbone() Options { return Options{Backbone: new(DefaultBackbone()), States: hashedStates} }

// The tastes of simulated voters.
func likesLength(reply string) float64  { return 3 * math.Log(float64(len(reply))) }
func likesContent(reply string) float64 { return 3 * float64(stateOf(reply)[5]) }
func likesNothing(string) float64       { return 0 }

// simulate draws Bradley-Terry preferences between random replies, each to a prompt of its own.
func simulate(seed uint64, count int, taste func(reply string) float64) []Pair {
	random, pairs := rand.New(rand.NewPCG(seed, 0)), make([]Pair, count)
	reply := func() string { return fmt.Sprint(random.Int(), strings.Repeat("o", random.IntN(200))) }
	for i := range pairs {
		a, b := reply(), reply()
		if random.Float64() > 1/(1+math.Exp(taste(b)-taste(a))) {
			a, b = b, a
		}
		pairs[i] = Pair{Conversation: asking(fmt.Sprint("question ", seed, i)), Chosen: a, Rejected: b}
	}
	return pairs
}

func train(t *testing.T, pairs []Pair, options Options) Result {
	t.Helper()
	result, err := Train(t.Context(), pairs, options)
	require.NoError(t, err)
	return result
}

func scorer(r *Reward) ScoreFunc {
	return func(ctx context.Context, c prompt.Conversation, replies []string) ([]float64, error) {
		return r.Score(ctx, hashedStates, c, replies)
	}
}

func TestATasteThatStyleCannotSeeIsLearnedFromTheBackbone(t *testing.T) {
	t.Parallel()
	options := withBackbone()
	options.Present = func(_ context.Context, _ prompt.Conversation, replies []string) ([]float64, error) {
		return make([]float64, len(replies)), nil
	}
	last := map[Stage]Progress{}
	options.Progress = func(p Progress) { last[p.Stage] = p }
	result := train(t, simulate(1, 600, likesContent), options)

	report := result.Report
	require.Equal(t, Learned, report.Outcome)
	assert.True(t, report.UsesBackbone)
	assert.Equal(t, options.Backbone, result.Reward.Backbone)
	assert.Greater(t, report.Accuracy.Low, 0.78)
	for i, name := range []string{LongerReply, StyleOnly, PresentReward} {
		assert.Equal(t, name, report.Baselines[i].Name)
		assert.InDelta(t, 0.5, report.Baselines[i].Accuracy.Value, 0.07, name)
	}
	assert.Equal(t, map[Stage]Progress{Reading: {Reading, 600, 600}, Comparing: {Comparing, 600, 600}, Fitting: {Fitting, 6, 6}}, last)

	fresh, err := Test(t.Context(), scorer(result.Reward), simulate(2, 3000, likesContent), nil)
	require.NoError(t, err)
	assert.Equal(t, 3000, fresh.Pairs)
	assert.InDelta(t, report.Accuracy.Value, fresh.Accuracy.Value, report.Accuracy.High-report.Accuracy.Value+0.01, "the report holds on new pairs")
}

func TestEachReplyIsReadInItsOwnConversation(t *testing.T) {
	t.Parallel()
	pairs := simulate(1, 100, likesLength)
	for i := range pairs {
		pairs[i].RejectedConversation = new(asking("another"))
	}
	contexts, options := map[string]string{}, withBackbone()
	options.States = func(ctx context.Context, c prompt.Conversation, replies []string) ([][]float32, error) {
		assert.LessOrEqual(t, len(replies), batchReplies)
		for _, reply := range replies {
			contexts[reply] = c.Messages[0].Text
		}
		return hashedStates(ctx, c, replies)
	}
	assert.Equal(t, Learned, train(t, pairs, options).Report.Outcome)
	for _, p := range pairs {
		assert.Equal(t, []string{p.Conversation.Messages[0].Text, "another"}, []string{contexts[p.Chosen], contexts[p.Rejected]})
	}
}

func TestAPresentRewardIsAlsoMeasuredOnThePairsThatItHasNotSeen(t *testing.T) {
	t.Parallel()
	pairs, memorized := simulate(1, 200, likesLength), map[string]float64{}
	for i := range 190 {
		pairs[i].SeenByPresent, memorized[pairs[i].Chosen] = true, 1
	}
	report := train(t, pairs, Options{Present: func(_ context.Context, _ prompt.Conversation, replies []string) (scores []float64, err error) {
		for _, reply := range replies {
			scores = append(scores, memorized[reply])
		}
		return scores, nil
	}}).Report
	assert.Greater(t, report.Baselines[2].Accuracy.Value, report.Accuracy.Value)
	notes := strings.Join(report.Notes, " ")
	assert.Contains(t, notes, "from 190 of these pairs, which flatters it. On the other 10, it has 50.0%")
	assert.NotContains(t, notes, "The present reward is right")
}

func TestAHeadRecoversTheWeightsOfTheTaste(t *testing.T) {
	t.Parallel()
	pairs := simulate(3, 4000, func(reply string) float64 { return float64(stateOf(reply)[0] - 2*stateOf(reply)[1]) })
	rows, err := readDifferences(t.Context(), pairs, withBackbone())
	require.NoError(t, err)
	h, err := newFitter(rows, indexesTo(len(rows))).fit(t.Context(), 0.01, nil)
	require.NoError(t, err)
	assert.InDeltaSlice(t, []float32{1, -2, 0, 0}, []float32(h[len(styleNames):][:4]), 0.15)
}

func TestOneStrayPairDoesNotMakeARewardLoveLoops(t *testing.T) {
	t.Parallel()
	pairs, words := simulate(4, 400, likesLength), fmt.Sprint(indexesTo(100))
	pairs[0].Chosen, pairs[0].Rejected = words+" 10 11 12", words+" 12 11 10"
	scores, err := train(t, pairs, Options{}).Reward.Score(t.Context(), nil, asking("hi"), []string{strings.Repeat("no ", 40), strings.Repeat("noo", 40)})
	require.NoError(t, err)
	assert.InDelta(t, scores[1], scores[0], 0.5)
}

func TestPairsThatLeaveAFoldNothingToLearnFromGiveNoReward(t *testing.T) {
	t.Parallel()
	// Each pair is of one chat or of one prompt, so the cell of both has no pair outside its row and column.
	pairs := simulate(4, 100, likesNothing)
	for i := range 50 {
		pairs[i].Chat, pairs[49+i].Conversation = "one", asking("Hi")
	}
	pairs[99].Chat = "one"
	assert.Equal(t, NoGain, train(t, pairs, withBackbone()).Report.Outcome)
}

func TestABackboneThatDoesNotHelpIsDropped(t *testing.T) {
	t.Parallel()
	result := train(t, simulate(4, 400, likesLength), withBackbone())

	require.Equal(t, Learned, result.Report.Outcome)
	assert.Nil(t, result.Reward.Backbone)
	assert.Contains(t, result.Report.Notes, "The backbone did not help, so the reward reads style only and needs no model.")
	scores, err := result.Reward.Score(t.Context(), nil, asking("hi"), []string{"7ooo", "7" + strings.Repeat("o", 150)})
	require.NoError(t, err)
	assert.Greater(t, scores[1], scores[0])
}

func TestNoiseGivesNoReward(t *testing.T) {
	t.Parallel()
	learned := 0
	for seed := range uint64(30) {
		result := train(t, simulate(seed, 100, likesNothing), withBackbone())
		if result.Reward != nil {
			learned++
			continue
		}
		assert.Equal(t, NoGain, result.Report.Outcome)
		assert.Contains(t, result.Report.Summary(), "No gain over chance")
	}
	assert.LessOrEqual(t, learned, 3)
}

func TestWhatCanOnlyBeMemorizedEarnsNoAccuracy(t *testing.T) {
	t.Parallel()
	// Twelve random preferences, each given fifty times. A head that had seen one copy would get the others right.
	for name, link := range map[string]func(p *Pair, original int){
		"prompt": func(p *Pair, original int) {
			p.Conversation, p.Chat = asking(fmt.Sprint(original)), fmt.Sprint(p.Conversation)
		},
		"chat":  func(p *Pair, original int) { p.Chat = fmt.Sprint(original) },
		"voter": func(p *Pair, original int) { p.Voter = fmt.Sprint(original) },
		"opening": func(p *Pair, original int) {
			opening := []prompt.Message{{Sender: prompt.User, Text: "Hi"}, {Sender: prompt.Bot, Text: fmt.Sprint(original)}}
			p.Conversation.Messages = append(opening, p.Conversation.Messages...)
		},
		"nothing": func(*Pair, int) {},
	} {
		pairs := simulate(5, 600, likesNothing)
		for i := range pairs {
			pairs[i].Chosen, pairs[i].Rejected = pairs[i%12].Chosen, pairs[i%12].Rejected
			link(&pairs[i], i%12)
		}
		assert.Equal(t, name == "nothing", train(t, pairs, withBackbone()).Reward != nil, name)
	}
}

func TestTooFewPairsAreNotRead(t *testing.T) {
	t.Parallel()
	fewPrompts, equal := simulate(6, 200, likesLength), simulate(6, 60, likesLength)
	for i := range fewPrompts {
		fewPrompts[i].Conversation = asking(fmt.Sprint(i % 9))
	}
	for i := range 11 {
		equal[i].Rejected = equal[i].Chosen + "\n"
	}
	options := withBackbone()
	options.States = func(context.Context, prompt.Conversation, []string) ([][]float32, error) {
		return nil, errors.New("read")
	}
	for want, pairs := range map[string][]Pair{"0 pairs from 0 conversations": nil, "200 pairs from 9 conv": fewPrompts, "49 pairs from 49": equal} {
		result := train(t, pairs, options)
		assert.False(t, Enough(pairs))
		assert.Nil(t, result.Reward)
		assert.Equal(t, TooFewPairs, result.Report.Outcome)
		assert.Contains(t, result.Report.Summary(), want)
	}
	assert.True(t, Enough(simulate(6, MinPairs, likesLength)))
	_, err := Train(t.Context(), make([]Pair, MaxPairs+1), Options{})
	assert.True(t, fault.Is(err, fault.LimitExceeded), err)
}

func TestOneVotersTasteIsLearnedAndCalledThat(t *testing.T) {
	t.Parallel()
	pairs := simulate(7, 200, likesLength)
	for i := range pairs {
		pairs[i].Voter = "ada"
	}
	report := train(t, pairs, Options{}).Report
	assert.Equal(t, Learned, report.Outcome)
	assert.Contains(t, strings.Join(report.Notes, " "), "the taste of 1 voter,")
}

func TestTheSamePairsGiveTheSameReward(t *testing.T) {
	t.Parallel()
	var first, second bytes.Buffer
	require.NoError(t, train(t, simulate(8, 200, likesContent), withBackbone()).Reward.Save(&first))
	require.NoError(t, train(t, simulate(8, 200, likesContent), withBackbone()).Reward.Save(&second))
	assert.Equal(t, first.String(), second.String())
}

func TestTrainingStopsInEachStageWhenCanceled(t *testing.T) {
	t.Parallel()
	for _, stage := range []Stage{Reading, Fitting} {
		ctx, cancel := context.WithCancel(t.Context())
		calls := 0
		_, err := Train(ctx, simulate(9, 100, likesLength), Options{Progress: func(p Progress) {
			if p.Stage == stage {
				calls++
				cancel()
			}
		}})
		require.ErrorIs(t, err, context.Canceled)
		assert.Equal(t, 1, calls)
	}
}
