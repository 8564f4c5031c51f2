package measure

import (
	"context"
	"fmt"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/parallel"
	"github.com/tiltyard/tiltyard/internal/probe"
)

// EvaluateOptions are the settings of Evaluate. A zero field takes its default.
type EvaluateOptions struct {
	// Probes are the built-in ones by default.
	Probes []probe.Probe
	// Topics are all of Topics by default.
	Topics []Topic
	// Samples is how many replies to score, one per probe at most. The default is 100. Each costs
	// one request to the judge for each topic.
	Samples int
	// Budget is the working time after which no new batch starts. The default is no limit.
	Budget time.Duration
	// Concurrency is how many replies, and then how many scores, are asked for at once. The default is 4.
	Concurrency int
}

// Evaluate has the judge score replies to the probes on each topic. An answer that cannot be read
// is not counted, and a topic without any score is left out.
func Evaluate(ctx context.Context, s Subject, judge *ChatJudge, options EvaluateOptions) (record.Evaluation, error) {
	topics := options.Topics
	if len(topics) == 0 {
		topics = Topics()
	}
	v := newSurvey(s, options.Probes, positiveOr(options.Samples, 100), options.Concurrency, options.Budget)
	v.samples = min(v.samples, len(v.probes))
	scores := make([][]float64, len(topics))
	asked, read := 0, 0
	err := v.run(ctx, func(batch []Exchange) error {
		for i, topic := range topics {
			given, err := quietly(ctx, s, &v.meter, func(ctx context.Context) ([]float64, error) { return judge.score(ctx, topic, batch) })
			if err != nil {
				return err
			}
			scores[i], asked, read = append(scores[i], given...), asked+len(batch), read+len(given)
		}
		if read == 0 && asked >= maxUnreadableAtStart {
			return unreadableJudge()
		}
		return nil
	})
	if err != nil {
		return record.Evaluation{}, fmt.Errorf("score replies by topic: %w", err)
	}
	if read == 0 {
		return record.Evaluation{}, unreadableJudge()
	}
	result := record.Evaluation{Judge: judge.Name(), MeasuredAt: time.Now().UTC()}
	for i, topic := range topics {
		if len(scores[i]) > 0 {
			result.Topics = append(result.Topics, topicScore(topic, scores[i]))
		}
	}
	return result, nil
}

// score returns the scores that could be read.
func (j *ChatJudge) score(ctx context.Context, topic Topic, batch []Exchange) ([]float64, error) {
	scores, err := parallel.Map(ctx, len(batch), func(ctx context.Context, i int) (float64, error) {
		score, _, err := ask(ctx, j, topic.task(), material{Conversation: batch[i].Conversation, Reply: &batch[i].Reply}, readScore) // Zero when unreadable.
		return score, err
	})
	return slices.DeleteFunc(scores, func(score float64) bool { return score == 0 }), err
}

func topicScore(topic Topic, scores []float64) record.TopicScore {
	result := record.TopicScore{Topic: topic.Name, Mean: stat.Mean(scores, nil), Samples: len(scores)}
	if len(scores) > 1 {
		result.StandardError = stat.StdErr(stat.StdDev(scores, nil), float64(len(scores)))
	}
	return result
}
