package run

import (
	"maps"
	"slices"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/pipelinerun"
	"github.com/tiltyard/tiltyard/ent/predicate"
	"github.com/tiltyard/tiltyard/ent/record"
)

// Queue is a line of runs with workers of its own, so that measurements never hold up a deploy or a
// comparison, and a teardown never waits behind the build that needs its disk space.
type Queue string

// The queues.
const (
	QueueBuild    Queue = "build"
	QueueMeasure  Queue = "measure"
	QueueCompare  Queue = "compare"
	QueueTrain    Queue = "train"
	QueueTeardown Queue = "teardown"
)

// Queues lists every queue that a kind of run uses.
func Queues() []Queue {
	used := map[Queue]bool{}
	for _, p := range plans {
		used[p.queue] = true
	}
	return slices.Sorted(maps.Keys(used))
}

type plan struct {
	queue  Queue
	stages []record.StageName
}

var plans = map[pipelinerun.Kind]plan{
	pipelinerun.KindDEPLOY: {QueueBuild, []record.StageName{
		record.StageDownload, record.StageQuantize, record.StageUpload,
		record.StageTemplate, record.StageDeploy, record.StageStressCheck,
	}},
	pipelinerun.KindBUILD:    {QueueBuild, []record.StageName{record.StageDownload, record.StageQuantize, record.StageUpload}},
	pipelinerun.KindSAFETY:   {QueueMeasure, []record.StageName{record.StageSafety}},
	pipelinerun.KindPROFILE:  {QueueMeasure, []record.StageName{record.StageProfile}},
	pipelinerun.KindEVALUATE: {QueueMeasure, []record.StageName{record.StageEvaluate}},
	pipelinerun.KindCOMPARE:  {QueueCompare, []record.StageName{record.StagePlay, record.StageJudge}},
	pipelinerun.KindTRAIN:    {QueueTrain, []record.StageName{record.StageCollect, record.StageBackbone, record.StageRead, record.StageFit}},
	pipelinerun.KindTEARDOWN: {QueueTeardown, []record.StageName{record.StageUndeploy, record.StageDeleteArtifacts}},
}

// priority lets a safety score, which may gate battles, pass the other measurements.
// River takes the lowest number first.
func priority(kind pipelinerun.Kind) int {
	if kind == pipelinerun.KindPROFILE || kind == pipelinerun.KindEVALUATE {
		return 2
	}
	return 1
}

// QueueOf returns the queue of a kind of run.
func QueueOf(kind pipelinerun.Kind) Queue { return plans[kind].queue }

func (q Queue) kinds() []pipelinerun.Kind {
	var kinds []pipelinerun.Kind
	for kind, p := range plans {
		if p.queue == q {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// Unfinished matches the runs that are queued or running.
func Unfinished() predicate.PipelineRun { return pipelinerun.DueAtNotNil() }

// Finished reports whether the run has ended.
func Finished(r *ent.PipelineRun) bool { return r.FinishedAt != nil }
