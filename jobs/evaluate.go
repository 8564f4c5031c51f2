package jobs

import (
	"context"
	"fmt"
	"strings"

	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/measure"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/submission"
)

var evaluate = step{
	stages: []record.StageName{record.StageEvaluate},
	prepare: func(ctx context.Context, j *job) (string, error) {
		if j.Measurements.Judge == nil {
			return "This server has no judge.", nil
		}
		return claimEngines(ctx, j)
	},
	do: func(ctx context.Context, j *job) (result, error) {
		evaluation, err := measure.Evaluate(ctx, j.subject(), j.Measurements.Judge, j.Measurements.Evaluate)
		if err != nil {
			return result{}, err
		}
		scores := make([]string, len(evaluation.Topics))
		for i, t := range evaluation.Topics {
			scores[i] = fmt.Sprintf("%s %.2f ± %.2f", t.Topic, t.Mean, t.StandardError)
		}
		return result{says(fmt.Sprintf("%s gives %s.", evaluation.Judge, strings.Join(scores, ", "))), func(ctx context.Context, tx *store.Tx) error {
			return submission.SaveEvaluation(ctx, tx, j.sub.ID, evaluation)
		}}, nil
	},
}
