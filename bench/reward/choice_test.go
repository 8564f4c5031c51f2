//go:build bench

package reward_test

import (
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/model/modeltest/realmodel"
	"github.com/tiltyard/tiltyard/internal/model/quant"
	"github.com/tiltyard/tiltyard/internal/preference"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/serving"
	"github.com/tiltyard/tiltyard/internal/serving/engine"
	"github.com/tiltyard/tiltyard/internal/serving/enginetest"
)

// tastes are those of simulated voters. The backbone is chosen on them, so that the reference set stays a test.
var tastes = []string{"positive", "coherent", "on topic"}

func TestChoiceOfBackbone(t *testing.T) {
	sets := simulatedSets(t)
	for _, layers := range []int{6, 12, 18, 24} {
		compare(t, sets, layers, model.PoolMean)
	}
	compare(t, sets, 18, model.PoolLast)
}

func compare(t *testing.T, sets map[string][]preference.Pair, layers int, pooling model.Pooling) {
	t.Run(fmt.Sprintf("%d layers, %s", layers, pooling), func(t *testing.T) {
		options := backbone(t, layers, pooling)
		options.States = preference.Cached(*options.Backbone, memoryCache{}, options.States)
		for _, taste := range tastes {
			train(t, taste, sets[taste], options)
		}
	})
}

// simulatedSets has SmolLM2-135M answer 150 conversations. Its voters prefer the reply that a sentiment classifier
// finds more positive (with noise), a usual sample to a hot one, and a reply to this message to one to another.
func simulatedSets(t *testing.T) map[string][]preference.Pair {
	w, sentiment, random := startWriter(t, realmodel.SmolLM2), startSentiment(t), rand.New(rand.NewPCG(1, 2))
	sets, texts := map[string][]preference.Pair{}, messages(t)
	for _, persona := range personas {
		usual := make([][]string, len(texts))
		for i, text := range texts {
			usual[i] = w.write(t, saying(persona, prompt.User, text), serving.Request{Candidates: 4, Temperature: 0.8, TopK: 40, Seed: new(random.Uint32())})
		}
		for i, text := range texts {
			c := saying(persona, prompt.User, text)
			add := func(taste, chosen, rejected string) {
				sets[taste] = append(sets[taste], preference.Pair{Conversation: c, Chosen: chosen, Rejected: rejected, Chat: text})
			}
			scores := sentiment(usual[i])
			for a := range 4 {
				better, worse := a, (a+1)%4
				if random.Float64() > 1/(1+math.Exp(scores[worse]-scores[better])) {
					better, worse = worse, better
				}
				add("positive", usual[i][better], usual[i][worse])
			}
			for k, hot := range w.write(t, c, serving.Request{Candidates: 2, Temperature: 1.3, TopK: 40, Seed: new(random.Uint32())}) {
				add("coherent", usual[i][k], hot)
				add("on topic", usual[i][k], usual[(i+1+random.IntN(len(texts)-1))%len(texts)][2+k])
			}
		}
	}
	return sets
}

// startSentiment returns a function that gives the log-odds that each text is positive.
func startSentiment(t *testing.T) func(texts []string) []float64 {
	path, info, head := modeltest.Convert(t, realmodel.Fetch(t, realmodel.SST2), quant.SchemeQ8)
	client := enginetest.Start(t, engine.Options{Model: path, Pooling: info.Pooling, Threads: *threads})
	return func(texts []string) (odds []float64) {
		for _, text := range texts {
			ids, err := info.Vocabulary.Encode(t.Context(), client, []model.Segment{{Text: text}})
			require.NoError(t, err)
			states, err := client.Embed(t.Context(), [][]int32{ids})
			require.NoError(t, err)
			scores, err := head.Scores(states[0])
			require.NoError(t, err)
			odds = append(odds, scores.Logits[1]-scores.Logits[0])
		}
		return odds
	}
}

type memoryCache map[preference.Key][]float32

func (m memoryCache) Get(context.Context, []preference.Key) (map[preference.Key][]float32, error) {
	return m, nil
}

func (m memoryCache) Put(_ context.Context, states map[preference.Key][]float32) error {
	maps.Copy(m, states)
	return nil
}
