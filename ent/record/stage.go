package record

import (
	"time"

	"github.com/tiltyard/tiltyard/internal/fault"
)

// StageName names a step of a run.
type StageName string

// The stages of all kinds of run.
const (
	StageDownload        StageName = "DOWNLOAD"
	StageQuantize        StageName = "QUANTIZE"
	StageUpload          StageName = "UPLOAD"
	StageTemplate        StageName = "TEMPLATE"
	StageDeploy          StageName = "DEPLOY"
	StageStressCheck     StageName = "STRESS_CHECK"
	StageSafety          StageName = "SAFETY"
	StageProfile         StageName = "PROFILE"
	StageEvaluate        StageName = "EVALUATE"
	StageUndeploy        StageName = "UNDEPLOY"
	StageDeleteArtifacts StageName = "DELETE_ARTIFACTS"
	StagePlay            StageName = "PLAY"
	StageJudge           StageName = "JUDGE"
	StageCollect         StageName = "COLLECT"
	StageBackbone        StageName = "BACKBONE"
	StageRead            StageName = "READ"
	StageFit             StageName = "FIT"
)

// StageStatus is how far a stage has come.
type StageStatus string

// The statuses of a stage.
const (
	StageQueued    StageStatus = "QUEUED"
	StageRunning   StageStatus = "RUNNING"
	StageSucceeded StageStatus = "SUCCEEDED"
	StageFailed    StageStatus = "FAILED"
	StageCanceled  StageStatus = "CANCELED"
	StageSkipped   StageStatus = "SKIPPED"
)

// Stage is one step of a run.
type Stage struct {
	Name   StageName   `json:"name"`
	Status StageStatus `json:"status"`
	// Attempt counts the stage's starts.
	Attempt   int        `json:"attempt,omitempty"`
	StartedAt *time.Time `json:"startedAt,omitempty"`
	// Seconds runs from the first start to the end.
	Seconds  *float64     `json:"seconds,omitempty"`
	Progress *Progress    `json:"progress,omitempty"`
	Error    *fault.Error `json:"error,omitempty"`
}

// Done reports whether the stage has its result.
func (s Stage) Done() bool { return s.Status == StageSucceeded || s.Status == StageSkipped }

// Progress is a count of finished work. The numbers are floats since GraphQL's Int has 32 bits.
type Progress struct {
	Done  float64 `json:"done"`
	Total float64 `json:"total"`
	Unit  string  `json:"unit"`
}
