package run

import (
	"context"
	"fmt"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/pipelinerun"
	"github.com/tiltyard/tiltyard/ent/predicate"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// Scope says whose runs Watch streams.
type Scope string

// The scopes. ScopeAll is for admins.
const (
	ScopeOwn  Scope = "OWN"
	ScopeTeam Scope = "TEAM"
	ScopeAll  Scope = "ALL"
)

// watched returns what matches a scope's runs, and the topic that tells of their changes.
func (scope Scope) watched(ctx context.Context) (topic string, whose predicate.PipelineRun, err error) {
	v := viewer.From(ctx)
	switch scope {
	case ScopeAll:
		return allRunsTopic, pipelinerun.DeveloperIDNEQ(""), viewer.Require(ctx)
	case ScopeTeam:
		return allRunsTopic, pipelinerun.DeveloperIDIn(v.TeamIDs()...), viewer.Require(ctx, viewer.Developer)
	}
	return developerTopic(v.DeveloperID), pipelinerun.DeveloperID(v.DeveloperID), viewer.Require(ctx, viewer.Developer)
}

// Watch streams a scope's unfinished runs, and then each of its runs whenever it is queued,
// waits, starts or ends a stage, or ends. Changes in quick succession may arrive as one.
func (s *Service) Watch(ctx context.Context, scope Scope) (<-chan *ent.PipelineRun, error) {
	topic, whose, err := scope.watched(ctx)
	if err != nil {
		return nil, err
	}
	since, sent := time.Now(), map[string]int{}
	return store.Watch(ctx, s.db, topic, func(ctx context.Context) ([]*ent.PipelineRun, error) {
		now := time.Now()
		rows, err := s.db.Read.PipelineRun.Query().
			Where(whose, pipelinerun.Or(Unfinished(), pipelinerun.FinishedAtGTE(since))).
			Order(pipelinerun.ByID()).All(ctx)
		if err != nil {
			return nil, fmt.Errorf("read the watched runs: %w", err)
		}
		// A run's end is stamped a little before it commits, so the window reaches back.
		if start := now.Add(-time.Minute); start.After(since) {
			since = start
		}
		var changed []*ent.PipelineRun
		before := sent
		sent = make(map[string]int, len(rows))
		for _, r := range rows {
			if last, known := before[r.ID]; !known || last != r.LastEvent {
				changed = append(changed, r)
			}
			sent[r.ID] = r.LastEvent
		}
		return changed, nil
	}), nil
}
