// Package training learns rewards on a server: from the pairs that an account may read, in a run, to a version that
// submissions and comparisons can name. The arithmetic is in package preference.
package training

import (
	"context"
	"fmt"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/id"
	"github.com/tiltyard/tiltyard/ent/learnedreward"
	"github.com/tiltyard/tiltyard/ent/pipelinerun"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/arena/pairs"
	"github.com/tiltyard/tiltyard/internal/auth"
	"github.com/tiltyard/tiltyard/internal/chat"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/fleet"
	"github.com/tiltyard/tiltyard/internal/run"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/submission"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// maxUnfinished is how many trainings a developer may have under way. Admins have no such cap.
const maxUnfinished = 2

// Config holds the operator's rules.
type Config struct {
	// KeepText is how long the states of an uploaded file's text are kept. Zero is for ever.
	KeepText time.Duration
	// NoEngines is set on a server that runs no models, where a reward reads style only.
	NoEngines bool
}

// Service starts, carries out, schedules and deletes trainings.
//
// It is safe for concurrent use, also by several processes, and keeps nothing in memory. A version's slug and its run
// are made in one transaction. Each stage reads its pairs anew, so no copy of a voter's text outlives the stage.
type Service struct {
	db          *store.DB
	runs        *run.Service
	fleet       *fleet.Service
	chat        *chat.Service
	submissions *submission.Service
	pairs       *pairs.Source
	config      Config
}

// New returns a Service.
func New(db *store.DB, runs *run.Service, fleet *fleet.Service, chat *chat.Service, submissions *submission.Service, pairs *pairs.Source, config Config) *Service {
	return &Service{db: db, runs: runs, fleet: fleet, chat: chat, submissions: submissions, pairs: pairs, config: config}
}

// Train stores the next version of a name, and starts its run. Too few pairs are a fault, and take no version.
func (s *Service) Train(ctx context.Context, in Input) (*ent.LearnedReward, error) {
	if err := viewer.Require(ctx, viewer.Developer); err != nil {
		return nil, err
	}
	name, request, err := s.check(ctx, in)
	if err != nil {
		return nil, err
	}
	rewardID, err := store.Transact(ctx, s.db, func(ctx context.Context, tx *store.Tx) (string, error) {
		return s.start(ctx, tx, viewer.From(ctx), name, request)
	})
	if err != nil {
		return nil, fmt.Errorf("start a training: %w", err)
	}
	return s.get(ctx, rewardID)
}

func (s *Service) start(ctx context.Context, tx *store.Tx, owner viewer.Viewer, name string, request record.Training) (rewardID string, err error) {
	if err := checkQuota(ctx, tx, owner, name); err != nil {
		return "", err
	}
	slug, version, err := nextSlug(ctx, tx, name)
	if err != nil {
		return "", err
	}
	rewardID = id.New("rwd")
	r, err := s.runs.Start(ctx, tx, run.Request{Kind: pipelinerun.KindTRAIN, DeveloperID: owner.DeveloperID, Argument: rewardID})
	if err != nil {
		return "", err
	}
	reward, err := tx.LearnedReward.Create().SetID(rewardID).SetDeveloperID(owner.DeveloperID).SetRunID(r.ID).
		SetName(name).SetVersion(version).SetSlug(slug).SetRequest(request).Save(ctx)
	if err != nil {
		return "", fmt.Errorf("store the reward: %w", err)
	}
	return rewardID, inheritSchedule(ctx, tx, reward)
}

func checkQuota(ctx context.Context, tx *store.Tx, owner viewer.Viewer, name string) error {
	unfinished, err := tx.LearnedReward.Query().Where(learnedreward.DeveloperID(owner.DeveloperID), learnedreward.HasRunWith(run.Unfinished())).All(ctx)
	if err != nil {
		return fmt.Errorf("find unfinished trainings: %w", err)
	}
	for _, r := range unfinished {
		if r.Name == name {
			return fault.New(fault.Conflict, "%s is being trained.", r.Slug).WithHint("Wait for its run, %s, or cancel it.", r.RunID).At("name")
		}
	}
	if len(unfinished) >= maxUnfinished && !owner.IsAdmin() {
		return fault.New(fault.QuotaExceeded, "You have %d trainings under way, which is the limit.", len(unfinished)).WithHint("Wait for one to end, or cancel its run.")
	}
	return nil
}

func nextSlug(ctx context.Context, tx *store.Tx, name string) (slug string, version int, err error) {
	newest, err := tx.LearnedReward.Query().Where(learnedreward.Name(name)).
		Order(ent.Desc(learnedreward.FieldVersion)).Limit(1).Select(learnedreward.FieldVersion).Ints(ctx)
	if err != nil {
		return "", 0, fmt.Errorf("find the newest version of %s: %w", name, err)
	}
	if len(newest) > 0 {
		version = newest[0]
	}
	for {
		version++
		slug = submission.Slug(name, version)
		taken, err := submission.SlugTaken(ctx, tx.Client, slug)
		if err != nil {
			return "", 0, err
		}
		if !taken {
			return slug, version, nil
		}
	}
}

// Query finds the viewer's rewards, each with its run and its owner.
func (s *Service) Query() *ent.LearnedRewardQuery {
	return s.db.Read.LearnedReward.Query().WithRun().WithDeveloper()
}

func (s *Service) get(ctx context.Context, rewardID string) (*ent.LearnedReward, error) {
	reward, err := s.Query().Where(learnedreward.ID(rewardID)).Only(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the reward: %w", err)
	}
	return reward, nil
}

// Find returns the viewer's reward of that slug or name, or nil.
func (s *Service) Find(ctx context.Context, name string) (*ent.LearnedReward, error) {
	if err := viewer.Require(ctx, viewer.Developer); err != nil {
		return nil, err
	}
	return s.submissions.FindLearned(ctx, viewer.From(ctx), name)
}

// own is Find for the input "reward", which must name one.
func (s *Service) own(ctx context.Context, name string) (*ent.LearnedReward, error) {
	reward, err := s.Find(ctx, name)
	if err == nil && reward == nil {
		return nil, fault.At(submission.RequireReady(nil, name), "reward")
	}
	return reward, err
}

// asOwner returns a context that reads what the reward's owner may.
func (s *Service) asOwner(ctx context.Context, r *ent.LearnedReward) (context.Context, error) {
	teammates, err := auth.Teammates(viewer.System(ctx), s.db.Read, r.Edges.Developer)
	owner := ownerOf(r)
	owner.Teammates = teammates
	return viewer.As(ctx, owner), err
}

// ownerOf returns the viewer for whom a reward is trained. The reward must have its developer loaded.
func ownerOf(r *ent.LearnedReward) viewer.Viewer {
	d := r.Edges.Developer
	return viewer.Viewer{DeveloperID: d.ID, UID: d.UID, Role: d.Role}
}
