package run

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/pipelinerun"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/ent/runevent"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/webhook"
)

// Journal changes a run inside a transaction. Each change writes its event along with it, so the
// log and the state cannot disagree.
type Journal struct {
	Run *ent.PipelineRun

	tx     *store.Tx
	events []*ent.RunEventCreate
	// ended has the stages that have ended in this transaction.
	ended []record.Stage
	// changed is set by changes that those who watch a developer's runs hear of.
	changed bool
	// endMessage is set once the run has ended in this transaction, to the message of its last event.
	endMessage *string
}

func openJournal(ctx context.Context, tx *store.Tx, id string) (*Journal, error) {
	row, err := tx.PipelineRun.Get(ctx, id)
	if err != nil {
		return nil, fmt.Errorf("read the run: %w", err)
	}
	return &Journal{Run: row, tx: tx}, nil
}

// Stage returns the stage of that name, which the run must have.
func Stage(r *ent.PipelineRun, name record.StageName) *record.Stage {
	return &r.Stages[slices.IndexFunc(r.Stages, func(s record.Stage) bool { return s.Name == name })]
}

func (j *Journal) event(kind runevent.Kind, stage record.StageName, message string) *ent.RunEventCreate {
	j.Run.LastEvent++
	e := j.tx.RunEvent.Create().SetRunID(j.Run.ID).SetNumber(j.Run.LastEvent).SetKind(kind)
	if stage != "" {
		e.SetStage(stage)
	}
	if message != "" {
		e.SetMessage(message)
	}
	j.events = append(j.events, e)
	j.changed = j.changed || (kind != runevent.KindLog && kind != runevent.KindProgress)
	return e
}

// Log adds a line to the log. The stage may be empty.
func (j *Journal) Log(stage record.StageName, message string) {
	j.event(runevent.KindLog, stage, message)
}

// Waiting records why the run stands still. It is logged once, however often it is repeated.
func (j *Journal) Waiting(reason string) {
	if j.Run.WaitingFor == nil || *j.Run.WaitingFor != reason {
		j.Run.WaitingFor, j.changed = &reason, true
		j.Log("", reason)
	}
}

func (j *Journal) progress(name record.StageName, p record.Progress) {
	Stage(j.Run, name).Progress, j.Run.WaitingFor = &p, nil
	j.event(runevent.KindProgress, name, "").SetProgress(&p)
}

func (j *Journal) start() {
	if j.Run.StartedAt == nil {
		j.Run.Status, j.Run.StartedAt, j.Run.WaitingFor = pipelinerun.StatusRUNNING, new(time.Now()), nil
		j.event(runevent.KindRunStarted, "", "")
	}
}

// StartStage begins an attempt at a stage.
func (j *Journal) StartStage(name record.StageName) {
	stage := Stage(j.Run, name)
	stage.Status, stage.Progress, j.Run.WaitingFor = record.StageRunning, nil, nil
	stage.Attempt++
	if stage.StartedAt == nil {
		stage.StartedAt = new(time.Now().UTC())
	}
	j.event(runevent.KindStageStarted, name, "")
}

// FinishStage ends a stage. The message may be empty.
func (j *Journal) FinishStage(name record.StageName, status record.StageStatus, message string) {
	stage := Stage(j.Run, name)
	stage.Status = status
	if stage.StartedAt != nil {
		stage.Seconds = new(time.Since(*stage.StartedAt).Seconds())
	}
	j.Run.Crashes, j.Run.Retries, j.Run.WaitingFor = 0, 0, nil
	j.ended = append(j.ended, *stage)
	j.event(runevent.KindStageFinished, name, message).SetStatus(status)
}

// Reopen makes the run go through all its stages again, because a result has been lost.
func (j *Journal) Reopen() {
	for i := range j.Run.Stages {
		j.Run.Stages[i].Status = record.StageQueued
	}
}

// Fail ends the run with the stage's fault.
func (j *Journal) Fail(name record.StageName, cause *fault.Error) {
	Stage(j.Run, name).Error = cause
	j.FinishStage(name, record.StageFailed, cause.Error())
	j.Finish(pipelinerun.StatusFAILED, cause.Error())
}

// Finish ends the run and voids its lease. Stages that have not ended are canceled.
func (j *Journal) Finish(status pipelinerun.Status, message string) {
	for i, stage := range j.Run.Stages {
		switch stage.Status {
		case record.StageRunning:
			j.FinishStage(stage.Name, record.StageCanceled, "")
		case record.StageQueued:
			j.Run.Stages[i].Status = record.StageCanceled
		}
	}
	j.Run.Status, j.Run.FinishedAt, j.Run.WaitingFor = status, new(time.Now()), nil
	j.Run.Leased, j.Run.DueAt = false, nil
	j.Run.Fence++
	j.event(runevent.KindRunFinished, "", message).SetStatus(record.StageStatus(status))
	j.endMessage = &message
	j.tx.Notify(endTopic(j.Run.ID))
}

func (j *Journal) save(ctx context.Context) error {
	r := j.Run
	update := j.tx.PipelineRun.Update().Where(pipelinerun.ID(r.ID)).
		SetStatus(r.Status).SetStages(r.Stages).SetLastEvent(r.LastEvent).
		SetNillableStartedAt(r.StartedAt).SetNillableFinishedAt(r.FinishedAt).
		SetNillableWaitingFor(r.WaitingFor).SetNillableDueAt(r.DueAt).
		SetFence(r.Fence).SetLeased(r.Leased).SetCrashes(r.Crashes).SetRetries(r.Retries)
	if r.WaitingFor == nil {
		update.ClearWaitingFor()
	}
	if r.DueAt == nil {
		update.ClearDueAt()
	}
	if err := update.Exec(ctx); err != nil {
		return fmt.Errorf("save the run: %w", err)
	}
	if j.changed {
		j.tx.Notify(developerTopic(r.DeveloperID))
		j.tx.Notify(allRunsTopic)
	}
	if j.endMessage != nil {
		if err := webhook.RunFinished(ctx, j.tx, r, *j.endMessage); err != nil {
			return err
		}
	}
	if len(j.events) == 0 {
		return nil
	}
	j.tx.Notify(eventTopic(r.ID))
	if err := j.tx.RunEvent.CreateBulk(j.events...).Exec(ctx); err != nil {
		return fmt.Errorf("save the run's events: %w", err)
	}
	return nil
}

const allRunsTopic = "runs"

func eventTopic(runID string) string           { return "events:" + runID }
func endTopic(runID string) string             { return "end:" + runID }
func developerTopic(developerID string) string { return "runs:" + developerID }
