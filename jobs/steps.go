package jobs

import (
	"context"
	"fmt"
	"slices"

	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/store"
)

// steps has the code for every stage. The stages of each kind of run, and their order, are in package run.
var steps = []step{build, template, deploy, stressCheck, safety, profile, evaluate, play, judge, collect, backbone, readStates, fit, undeploy, deleteArtifacts}

// stepAt returns the step that begins with a stage.
func stepAt(stage record.StageName) step {
	if i := slices.IndexFunc(steps, func(s step) bool { return s.stages[0] == stage }); i >= 0 {
		return steps[i]
	}
	// A replica of a newer release has started the run, and may take it when it is tried again.
	return step{stages: []record.StageName{stage}, do: func(context.Context, *job) (result, error) {
		return result{}, fmt.Errorf("this release has no stage %s", stage)
	}}
}

// A step carries out one stage, or several that overlap. It must be idempotent.
type step struct {
	stages []record.StageName
	// prepare, if set, runs before the stages start. It may give a reason to skip them, or return a wait.
	prepare func(context.Context, *job) (skip string, err error)
	do      func(context.Context, *job) (result, error)
	// maxRetries, if set, lowers the number of further attempts after a transient fault.
	maxRetries int
}

// A result is what a step has achieved.
type result struct {
	// messages has a sentence for each stage.
	messages []string
	// commit, if set, stores it in the transaction that finishes the stages.
	commit func(context.Context, *store.Tx) error
}

func says(message string) []string { return []string{message} }

// A wait is the reason that a step cannot start yet. The run gives up its worker and looks again shortly.
type wait string

func (w wait) Error() string { return string(w) }

// A blamed error names the stage at fault, for a step that has several.
type blamed struct {
	error
	stage record.StageName
}

func (b blamed) Unwrap() error { return b.error }
