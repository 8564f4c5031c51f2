// Package submission takes submissions in and owns their life cycle: checks, slugs, the status
// machine, and every verb that starts a run.
package submission

import (
	"context"
	"fmt"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/auth"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/fleet"
	"github.com/tiltyard/tiltyard/internal/lookup"
	"github.com/tiltyard/tiltyard/internal/model/quant"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/run"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// Config holds the operator's rules.
type Config struct {
	// CheckTimeout bounds the checks at submit. What is left of them then opens the run, so too short
	// a time turns faults that could have been userErrors into failed runs.
	CheckTimeout time.Duration
	// HubToken is the operator's. It stands in for an admin's own, and for everyone's with ShareHubToken.
	HubToken      string
	ShareHubToken bool
	// DefaultReward ranks the candidates of submissions that name no reward model. It may be nil.
	DefaultReward *record.Reward
	// Quantization is the default scheme. Empty chooses by the model's size.
	Quantization quant.Scheme
	// VendorQuantization is the scheme of a build for a GPU vendor. Without one it is the submission's own.
	VendorQuantization map[Vendor]quant.Scheme

	// MaxBestOf is the most candidates that a reply may take.
	MaxBestOf int
	// MaxLive caps a developer's pending, deployed and protected submissions, and MaxParameters the
	// size of each model. Zero means no cap, and admins have none.
	MaxLive       int
	MaxParameters int64
	// Conversation bounds the conversation of a dry run.
	Conversation prompt.Limits

	// SafetyGate is the family-friendly score that a submission needs for battles. Zero opens the gate.
	SafetyGate float64
	// SafetyMethods says which scores count for the gate.
	SafetyMethods SafetyMethods
	// CanEvaluate is set when the server has a judge for evaluations.
	CanEvaluate bool
	// TeardownAfter is the grace period of an inactive or failed submission.
	TeardownAfter time.Duration
}

// Service manages submissions.
//
// It is safe for concurrent use, also by several processes. A verb may check early, to answer without the
// Hub, but decides in one transaction, which moves the status, takes or releases the holds and starts the
// run. Of simultaneous verbs, each therefore sees all or nothing of the others.
type Service struct {
	db     *store.DB
	runs   *run.Service
	fleet  *fleet.Service
	vault  *auth.Vault
	config Config
	gate   gateState
}

// New returns a Service.
func New(db *store.DB, runs *run.Service, fleet *fleet.Service, vault *auth.Vault, config Config) *Service {
	return &Service{db: db, runs: runs, fleet: fleet, vault: vault, config: config, gate: gateState{since: time.Now()}}
}

// Started is a submission with the run that a verb has started for it. Both come from DB.Read.
type Started struct {
	Submission *ent.Submission
	// Run is nil when there was nothing to do.
	Run *ent.PipelineRun
}

// start runs a transaction that starts a run, and loads what the caller will show.
func (s *Service) start(ctx context.Context, fn func(context.Context, *store.Tx) (*ent.PipelineRun, error)) (Started, error) {
	r, err := store.Transact(ctx, s.db, fn)
	if err != nil {
		return Started{}, err
	}
	return s.started(ctx, r)
}

func (s *Service) started(ctx context.Context, r *ent.PipelineRun) (Started, error) {
	r, err := s.db.Read.PipelineRun.Get(ctx, r.ID)
	if err != nil {
		return Started{}, fmt.Errorf("read the new run: %w", err)
	}
	if r.SubmissionID == "" {
		return Started{Run: r}, nil
	}
	sub, err := s.db.Read.Submission.Get(ctx, r.SubmissionID)
	if err != nil {
		return Started{}, fmt.Errorf("read the run's submission: %w", err)
	}
	return Started{sub, r}, nil
}

// Visible returns the submission of that slug, alias or display name, if the viewer may see it.
func (s *Service) Visible(ctx context.Context, name string) (*ent.Submission, error) {
	return lookup.Submission(ctx, s.db.Read, name)
}

// Own returns the submission of that name, if the viewer is its owner or an admin.
func (s *Service) Own(ctx context.Context, name string) (*ent.Submission, error) {
	sub, err := s.OfTeam(ctx, name)
	if err != nil {
		return nil, err
	}
	if !viewer.From(ctx).Owns(sub.DeveloperID) {
		return nil, fault.New(fault.Forbidden, "%s belongs to a teammate.", sub.Slug).WithHint("Ask them or an admin, or resubmit it as your own.").At("submission")
	}
	return sub, nil
}

// OfTeam is Own for what leaves the submission as it is, which its owner's teammates may do too.
func (s *Service) OfTeam(ctx context.Context, name string) (*ent.Submission, error) {
	if err := viewer.Require(ctx, viewer.Developer); err != nil {
		return nil, err
	}
	sub, err := s.Visible(ctx, name)
	if err != nil {
		return nil, err
	}
	if !viewer.From(ctx).Reads(sub.DeveloperID) {
		return nil, fault.New(fault.Forbidden, "%s belongs to another developer.", sub.Slug).At("submission")
	}
	return sub, nil
}
