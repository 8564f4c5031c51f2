package submission

import (
	"context"
	"errors"
	"fmt"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/hold"
	"github.com/tiltyard/tiltyard/ent/pipelinerun"
	"github.com/tiltyard/tiltyard/ent/record"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/fleet"
	"github.com/tiltyard/tiltyard/internal/run"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// Input is a submission of a repo.
type Input struct {
	record.Request
	HubToken       *string
	IdempotencyKey *string
}

// Create checks a submission, stores it and starts its deploy. A fault leaves nothing behind.
func (s *Service) Create(ctx context.Context, in Input) (Started, error) {
	if err := viewer.Require(ctx, viewer.Developer); err != nil {
		return Started{}, err
	}
	return s.create(ctx, in, newReceipt(in.IdempotencyKey, in.Request))
}

func (s *Service) apply(ctx context.Context, in Input) application {
	v := viewer.From(ctx)
	return application{
		Request: in.Request, token: text(in.HubToken), developerID: v.DeveloperID, admin: v.IsAdmin(),
		reward: s.chooseReward(in.Request), base: chooseBase(in.Request),
	}
}

func (s *Service) create(ctx context.Context, in Input, receipt receipt) (Started, error) {
	// A repeat is answered without the Hub, whatever has happened there since.
	first, err := receipt.firstRun(ctx, s.db.Read)
	if err != nil {
		return Started{}, err
	}
	if first != nil {
		return s.started(ctx, first)
	}

	a := s.apply(ctx, in)
	r, err := s.checkInTime(ctx, a)
	if err := errors.Join(err, s.checkQuota(ctx, s.db.Read, viewer.From(ctx).DeveloperID)); err != nil {
		// The same request may have been stored meanwhile, and have taken the quota's last place.
		if first, _ := receipt.firstRun(ctx, s.db.Read); first != nil {
			return s.started(ctx, first)
		}
		return Started{}, err
	}
	return s.admit(ctx, receipt, s.saveChecked(a, r))
}

// A saveFunc fills in a new submission, stores it and takes its holds.
type saveFunc func(context.Context, *store.Tx, *ent.SubmissionCreate) (*ent.Submission, error)

func (s *Service) saveChecked(a application, r *recipe) saveFunc {
	in := a.Request
	return func(ctx context.Context, tx *store.Tx, create *ent.SubmissionCreate) (*ent.Submission, error) {
		name, err := NextName(ctx, tx.Client, r.ref.Repo)
		if err != nil {
			return nil, err
		}
		labelsOf(in.ModelName, in.DisplayName, in.ModelGroup).set(create, name, r.ref.Repo)
		// Until the Hub has said that the repo is public, it may not be.
		sub, err := create.SetKind(entsub.KindBASIC).SetRequest(in).SetHubToken(s.vault.Seal(a.token)).SetNillableUnlisted(in.Unlisted).
			SetPrivate(valueOr(in.Private, true)).SetModelRepo(r.ref.Repo).SetLanguageModel(r.ref.Repo).
			SetGenerationParams(&r.params).SetRewardModel(r.reward.name).Save(ctx)
		if err != nil {
			return nil, err
		}
		return sub, r.store(ctx, tx, sub.ID)
	}
}

// admit stores a new submission of any kind for the viewer, and starts its deploy.
func (s *Service) admit(ctx context.Context, receipt receipt, save saveFunc) (Started, error) {
	owner := viewer.From(ctx).DeveloperID
	return s.start(ctx, func(ctx context.Context, tx *store.Tx) (*ent.PipelineRun, error) {
		if first, err := receipt.firstRun(ctx, tx.Client); first != nil || err != nil {
			return first, err
		}
		if err := s.checkQuota(ctx, tx.Client, owner); err != nil {
			return nil, err
		}
		_, deploy, err := s.deployNew(ctx, tx, receipt.set(tx.Submission.Create().SetDeveloperID(owner)), save)
		return deploy, err
	})
}

func (s *Service) deployNew(ctx context.Context, tx *store.Tx, create *ent.SubmissionCreate, save saveFunc) (*ent.Submission, *ent.PipelineRun, error) {
	sub, err := save(ctx, tx, create)
	if err != nil {
		return nil, nil, fmt.Errorf("store the submission: %w", err)
	}
	if err := RecordFirstStatus(ctx, tx, sub, byViewer(ctx, sub.DeveloperID)); err != nil {
		return nil, nil, err
	}
	deploy, err := s.runs.Start(ctx, tx, run.For(pipelinerun.KindDEPLOY, sub))
	return sub, deploy, err
}

func (l labels) set(create *ent.SubmissionCreate, name Name, repo string) {
	l = l.withDefaults(name.Slug, repo)
	name.Set(create).SetModelName(l.model).SetDisplayName(l.display).SetModelGroup(l.group)
}

// store writes what the checks found and takes the holds. If they did not finish, it leaves both to the run.
func (r *recipe) store(ctx context.Context, tx *store.Tx, id string) error {
	update := tx.Submission.Update().Where(entsub.ID(id)).SetChecked(r.complete())
	if !r.complete() {
		return update.Exec(ctx)
	}
	sub, err := tx.Submission.Get(ctx, id)
	if err != nil {
		return err
	}
	if sub.Revision == nil {
		update.SetPrivate(valueOr(sub.Request.Private, r.model.Private))
	}
	if r.model.Base != nil {
		update.SetBase(r.model.Base)
	}
	info := r.model.Info()
	update.SetModelRepo(r.ref.Repo).SetLanguageModel(r.ref.Repo).SetRevision(r.ref.Revision).SetNillableSubfolder(orNil(r.ref.Subfolder)).
		SetQuantization(string(r.scheme)).SetModelArchitecture(info.Architecture).SetModelNumParameters(info.Parameters).
		SetGenerationParams(&r.params).SetFormatter(r.formatter).SetWarnings(append([]string{}, r.warnings...)).SetRewardModel(r.reward.name)
	update.SetNillableGgufFile(orNil(r.ref.File))

	if _, err := fleet.Hold(ctx, tx, id, hold.RoleMODEL, r.model, r.scheme); err != nil {
		return err
	}
	if r.reward.learned != nil {
		if err := r.reward.storeLearned(ctx, tx, update); err != nil {
			return err
		}
	} else if r.reward.checkpoint != nil {
		update.SetRewardSource(&r.reward.source).SetRewardFormatter(r.reward.formatter).SetRewardTokens(r.reward.tokens)
	}
	if c := r.reward.checkpoint; c != nil {
		if _, err := fleet.Hold(ctx, tx, id, hold.RoleREWARD, c, r.reward.scheme()); err != nil {
			return err
		}
	}
	return update.Exec(ctx)
}

func (s *Service) checkQuota(ctx context.Context, client *ent.Client, developerID string) error {
	return s.checkQuotaWith(ctx, client, developerID, 0)
}

// checkQuotaWith allows so many more than the quota. The variants of experiments do not count.
func (s *Service) checkQuotaWith(ctx context.Context, client *ent.Client, developerID string, more int) error {
	if s.config.MaxLive == 0 || viewer.From(ctx).IsAdmin() {
		return nil
	}
	live, err := client.Submission.Query().Where(entsub.DeveloperID(developerID), entsub.ExperimentIDIsNil()).
		Where(entsub.StatusIn(entsub.StatusPENDING, entsub.StatusDEPLOYED, entsub.StatusPROTECTED)).Count(ctx)
	if err != nil {
		return fmt.Errorf("count live submissions: %w", err)
	}
	if live >= s.config.MaxLive+more {
		return fault.New(fault.QuotaExceeded, "You have %d live submissions, and the limit is %d.", live, s.config.MaxLive).
			WithHint("Deactivate or tear down one of them first.")
	}
	return nil
}
