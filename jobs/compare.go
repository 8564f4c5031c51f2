package jobs

import (
	"context"

	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/arena/compare"
)

var play = step{
	stages: []record.StageName{record.StagePlay},
	prepare: func(ctx context.Context, j *job) (string, error) {
		reason, err := j.Comparisons.Preparing(ctx, j.run.Argument)
		if reason != "" {
			return "", wait(reason)
		}
		return "", err
	},
	do: func(ctx context.Context, j *job) (result, error) {
		summary, err := j.Comparisons.Play(ctx, j.comparison("replies"))
		return result{messages: says(summary)}, err
	},
}

var judge = step{
	stages: []record.StageName{record.StageJudge},
	prepare: func(ctx context.Context, j *job) (string, error) {
		if awaits, err := j.Comparisons.AwaitsOwner(ctx, j.run.Argument); !awaits {
			return "", err
		}
		return "You are the judge: read the comparison's nextMatch, and answer with comparisonVote.", nil
	},
	do: func(ctx context.Context, j *job) (result, error) {
		summary, err := j.Comparisons.Judge(ctx, j.comparison("matches"))
		return result{messages: says(summary)}, err
	},
}

func (j *job) comparison(unit string) compare.Work {
	return compare.Work{ComparisonID: j.run.Argument, RunID: j.run.ID, Write: j.write, Progress: j.progress(unit), Log: j.say}
}
