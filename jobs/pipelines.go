package jobs

import (
	"context"

	"github.com/tiltyard/tiltyard/ent/pipelinerun"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/store"
)

var pipelines = map[pipelinerun.Kind][]step{
	pipelinerun.KindDEPLOY:   {buildModel, template, deploy, stressCheck},
	pipelinerun.KindBUILD:    {buildForVendor},
	pipelinerun.KindSAFETY:   {safety},
	pipelinerun.KindPROFILE:  {profile},
	pipelinerun.KindEVALUATE: {evaluate},
	pipelinerun.KindCOMPARE:  {play, judge},
	pipelinerun.KindTEARDOWN: {undeploy, deleteArtifacts},
}

// A step carries out one stage, or several that overlap. It must be idempotent.
type step struct {
	stages []record.StageName
	// prepare, if set, runs before the stages start. It may give a reason to skip them, or return a wait.
	prepare func(context.Context, *job) (skip string, err error)
	do      func(context.Context, *job) (result, error)
	// maxRetries, if set, lowers the number of further attempts after a passing fault.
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
