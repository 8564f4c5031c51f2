// Package submissiontest wires a submission.Service for tests, on a fleet from package fleettest.
package submissiontest

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/ent/statuschange"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/auth"
	"github.com/tiltyard/tiltyard/internal/fleet/fleettest"
	"github.com/tiltyard/tiltyard/internal/run"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/store/storetest"
	"github.com/tiltyard/tiltyard/internal/submission"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// MaxLive is how many live submissions a developer may have.
const MaxLive = 4

// Service is a submission.Service with the services below it. No worker takes its runs, and its grace
// period is over at once.
type Service struct {
	*submission.Service
	DB    *store.DB
	Runs  *run.Service
	Fleet *fleettest.Fleet
	Vault *auth.Vault
	// Owner is a developer's context.
	Owner context.Context

	t testing.TB
}

// New returns a Service that lasts as long as the test.
func New(t testing.TB, db *store.DB) *Service {
	t.Helper()
	runs := run.New(db, run.Config{Lease: time.Hour})
	vault, err := auth.NewVault("secret")
	require.NoError(t, err)
	s := &Service{DB: db, Runs: runs, Fleet: fleettest.New(t, db), Vault: vault, Owner: storetest.Developer(t, db, "ada", viewer.Developer), t: t}
	s.Service = submission.New(db, runs, s.Fleet.Service, vault, submission.Config{CheckTimeout: time.Hour, MaxBestOf: 16, MaxLive: MaxLive})
	return s
}

// Input asks for the fleet's model.
func Input() submission.Input {
	return submission.Input{Request: record.Request{ModelRepo: fleettest.Repo}}
}

// Submit submits that model for the owner.
func (s *Service) Submit() submission.Started {
	s.t.Helper()
	started, err := s.Create(s.Owner, Input())
	require.NoError(s.t, err)
	return started
}

// Run reads a run as it stands.
func (s *Service) Run(id string) *ent.PipelineRun { return s.DB.Read.PipelineRun.GetX(s.Owner, id) }

// Statuses lists all that a submission has had, the present one last.
func (s *Service) Statuses(sub *ent.Submission) (statuses []entsub.Status) {
	for _, change := range s.DB.Read.StatusChange.Query().Where(statuschange.SubmissionID(sub.ID)).Order(statuschange.ByID()).AllX(s.Owner) {
		statuses = append(statuses, entsub.Status(change.To))
	}
	return statuses
}
