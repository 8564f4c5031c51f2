package submission

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"entgo.io/ent/dialect/sql"
	"entgo.io/ent/dialect/sql/sqljson"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/artifact"
	"github.com/tiltyard/tiltyard/ent/developer"
	"github.com/tiltyard/tiltyard/ent/learnedreward"
	"github.com/tiltyard/tiltyard/ent/predicate"
	"github.com/tiltyard/tiltyard/ent/record"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/auth"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/fleet"
	"github.com/tiltyard/tiltyard/internal/model/quant"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

var versionSuffix = regexp.MustCompile(`^[^/]*_v\d+$`)

// LooksLikeSlug reports whether a name ends as a slug does, and so can be no learned reward's name and no repo.
func LooksLikeSlug(name string) bool { return versionSuffix.MatchString(name) }

// FindLearned returns the reward that a slug names, or for a name its newest version that is ready, and else its newest.
// It is nil if the account has none. An admin finds every slug, but by name only what admins have trained, so that a
// developer cannot put a version in the way.
func (s *Service) FindLearned(ctx context.Context, who viewer.Viewer, name string) (*ent.LearnedReward, error) {
	owned := learnedreward.DeveloperID(who.DeveloperID)
	if who.IsAdmin() && LooksLikeSlug(name) {
		owned = learnedreward.DeveloperIDNEQ("")
	} else if who.IsAdmin() {
		owned = byAdmin()
	}
	return s.findLearned(ctx, name, owned)
}

// findToRankWith is FindLearned, and also finds by its slug a reward that ranks for a submission of the applicant's team.
func (s *Service) findToRankWith(ctx context.Context, a application, name string) (*ent.LearnedReward, error) {
	own, err := s.FindLearned(ctx, a.applicant(), name)
	if own != nil || err != nil || !LooksLikeSlug(name) {
		return own, err
	}
	inUse, err := s.db.Read.Submission.Query().Where(RanksWith(name), entsub.HasDeveloperWith(auth.TeamOf(a.developerID))).Exist(viewer.System(ctx))
	if err != nil {
		return nil, fmt.Errorf("look for the reward among the team's submissions: %w", err)
	}
	if !inUse {
		return nil, nil
	}
	return s.findLearned(ctx, name, learnedreward.Slug(name))
}

func byAdmin() predicate.LearnedReward {
	return learnedreward.HasDeveloperWith(developer.Role(viewer.Admin))
}

func (s *Service) findLearned(ctx context.Context, name string, owned predicate.LearnedReward) (*ent.LearnedReward, error) {
	ready, kept := learnedreward.StatusEQ(learnedreward.StatusREADY), learnedreward.StatusNEQ(learnedreward.StatusDELETED)
	for _, match := range []predicate.LearnedReward{
		learnedreward.Slug(name), learnedreward.And(learnedreward.Name(name), ready), learnedreward.And(learnedreward.Name(name), kept),
	} {
		found, err := s.db.Read.LearnedReward.Query().Where(owned, match).Order(ent.Desc(learnedreward.FieldVersion)).WithRun().First(viewer.System(ctx))
		if ent.IsNotFound(err) {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("find a learned reward: %w", err)
		}
		return found, nil
	}
	return nil, nil
}

// LearnedStatus is a reward's status as users see it. The reward must have its run loaded.
func LearnedStatus(r *ent.LearnedReward) learnedreward.Status {
	if r.Status == learnedreward.StatusTRAINING && r.Edges.Run.FinishedAt != nil {
		return learnedreward.StatusFAILED
	}
	return r.Status
}

// RequireReady returns a fault unless what FindLearned gave for a name can score.
func RequireReady(r *ent.LearnedReward, name string) error {
	if r == nil {
		return fault.New(fault.NotFound, "You have no learned reward %.80q.", name).WithHint("`tiltyard reward list` has the slugs.")
	}
	switch LearnedStatus(r) {
	case learnedreward.StatusTRAINING:
		return fault.New(fault.InvalidState, "The reward %s is still being trained.", r.Slug).WithHint("Wait for its run, %s.", r.RunID)
	case learnedreward.StatusFAILED:
		return fault.New(fault.InvalidState, "The training of %s published nothing.", r.Slug).WithHint("Its run, %s, says why.", r.RunID)
	case learnedreward.StatusDELETED:
		return errDeletedReward(r.Slug)
	}
	return nil
}

// LearnedBackbone is RequireReady for a run that scores with the reward itself. It returns the backbone's artifact, or
// nil for a reward that reads style only.
func (s *Service) LearnedBackbone(ctx context.Context, r *ent.LearnedReward) (*ent.Artifact, error) {
	if err := RequireReady(r, r.Slug); err != nil || r.Backbone == nil {
		return nil, err
	}
	a, err := s.db.Read.Artifact.Get(viewer.System(ctx), r.ArtifactID)
	if err != nil {
		return nil, fmt.Errorf("read the backbone of %s: %w", r.Slug, err)
	}
	if a.Status != artifact.StatusREADY {
		return nil, fault.New(fault.InvalidState, "The backbone of %s has been lost.", r.Slug).WithHint("Training %s again builds it.", r.Name)
	}
	return a, nil
}

func errDeletedReward(slug string) *fault.Error {
	return fault.New(fault.InvalidState, "The reward %s has been deleted.", slug).WithHint("Name another.")
}

// RanksWith matches the submissions whose candidates a learned reward ranks.
func RanksWith(slug string) predicate.Submission {
	return func(s *sql.Selector) {
		s.Where(sqljson.ValueEQ(s.C(entsub.FieldRewardSource), slug, sqljson.Path("learned")))
	}
}

// resolveLearned sets r.learned if the reward that was asked for is a learned one. A name without an owner may also be
// a repo of the Hub.
func (s *Service) resolveLearned(ctx context.Context, a application, r *rewardRecipe) (err error) {
	name := r.asked.Repo
	switch {
	case r.asked.Learned != "":
		name = r.asked.Learned
		r.learned, err = s.findLearned(ctx, name, learnedreward.Slug(name))
	case r.stored || strings.Contains(name, "/"):
		return nil
	case r.name == RewardDefault:
		r.learned, err = s.findLearned(ctx, name, byAdmin())
	default:
		r.learned, err = s.findToRankWith(ctx, a, name)
	}
	if err != nil || (r.learned == nil && !LooksLikeSlug(name)) {
		return err
	}
	return RequireReady(r.learned, name)
}

// awaitsTraining reports whether the operator's default fails only because it is the name of a reward that has no
// version yet. Submissions must go on until then, since the pairs come from them.
func (r *rewardRecipe) awaitsTraining(err error) bool {
	byName := r.name == RewardDefault && !r.stored && !strings.Contains(r.asked.Repo, "/") && !LooksLikeSlug(r.asked.Repo)
	return byName && (fault.Is(err, fault.InvalidState) || (r.learned == nil && fault.Is(err, fault.RepoNotFound)))
}

// inspectLearned fills in the recipe of a learned reward, and proves access to its backbone.
func (s *Service) inspectLearned(ctx context.Context, r *rewardRecipe, token string, anySize bool) error {
	r.source = record.Reward{Ref: fleet.BackboneRef(r.learned.Backbone), Learned: r.learned.Slug}
	if r.name != RewardDefault {
		r.name = r.learned.Slug
	}
	if r.learned.Backbone == nil {
		return nil
	}
	c, err := s.inspect(ctx, r.source.Ref, fleet.PinnedBase(nil), token)
	if c == nil {
		return err
	}
	r.checkpoint, err = c.Backbone(r.learned.Backbone.Layers)
	if err != nil {
		return err
	}
	r.memoryBytes, err = s.checkSize(ctx, r.checkpoint, r.scheme(), anySize)
	return err
}

// InspectBackbone proves an account's access to a model, and cuts it. Layers of zero are the default.
func (s *Service) InspectBackbone(ctx context.Context, who viewer.Viewer, b record.RewardBackbone) (*fleet.Checkpoint, error) {
	// A reward records no base for its backbone, which therefore has to be a whole model.
	c, err := s.fleet.InspectOn(ctx, fleet.BackboneRef(&b), fleet.PinnedBase(nil), s.tokenOf("", who.IsAdmin()))
	if err != nil {
		return nil, err
	}
	c, err = c.Backbone(b.Layers)
	if err != nil {
		return nil, err
	}
	_, err = s.checkSize(ctx, c, quant.Scheme(b.Quantization), who.IsAdmin())
	return c, err
}

// learnedWarnings names the settings of a classifier that a request gives to no effect.
func learnedWarnings(req record.Request) []string {
	if text(req.RewardLabel) == "" && text(req.RewardRevision) == "" && req.RewardDirection == nil && req.RewardEndToken == nil &&
		req.RewardTokens == nil && req.RewardFormatter == (record.FormatterInput{}) {
		return nil
	}
	return []string{"A learned reward reads replies as it was trained to, so the reward's revision, label, direction, end token, tokens and formatter do nothing."}
}

// storeLearned notes the reward, unless that has been deleted since the checks.
func (r *rewardRecipe) storeLearned(ctx context.Context, tx *store.Tx, update *ent.SubmissionUpdate) error {
	ready, err := tx.LearnedReward.Query().Where(learnedreward.ID(r.learned.ID), learnedreward.StatusEQ(learnedreward.StatusREADY)).Exist(ctx)
	if err != nil {
		return fmt.Errorf("read the reward again: %w", err)
	}
	if !ready {
		return errDeletedReward(r.learned.Slug).At("rewardRepo")
	}
	update.SetRewardSource(&r.source)
	return nil
}
