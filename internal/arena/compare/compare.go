// Package compare plays a developer's own submissions against each other, with a judge in place of
// voters. Nothing in it touches the public board.
package compare

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/tiltyard/tiltyard/ent"
	entabtest "github.com/tiltyard/tiltyard/ent/abtest"
	"github.com/tiltyard/tiltyard/ent/comparison"
	"github.com/tiltyard/tiltyard/ent/comparisonmatch"
	"github.com/tiltyard/tiltyard/ent/comparisonprompt"
	"github.com/tiltyard/tiltyard/ent/comparisonreply"
	"github.com/tiltyard/tiltyard/ent/id"
	"github.com/tiltyard/tiltyard/ent/pipelinerun"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/arena/experiment"
	"github.com/tiltyard/tiltyard/internal/chat"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/fleet"
	"github.com/tiltyard/tiltyard/internal/measure"
	"github.com/tiltyard/tiltyard/internal/run"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/submission"
	"github.com/tiltyard/tiltyard/internal/tag"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// Config holds the operator's rules.
type Config struct {
	// Judge decides for CHAT_MODEL. It may be nil.
	Judge *measure.ChatJudge
	// Experiments keeps the experiments that a comparison's judge decides.
	Experiments *experiment.Service
	// MaxConversations bounds one comparison, and MaxUnfinished how many a developer has under way. Admins have no such cap.
	MaxConversations, MaxUnfinished int
}

// Service makes and carries out comparisons.
type Service struct {
	db          *store.DB
	runs        *run.Service
	fleet       *fleet.Service
	chat        *chat.Service
	submissions *submission.Service
	config      Config
}

// New returns a Service.
func New(db *store.DB, runs *run.Service, fleet *fleet.Service, chat *chat.Service, submissions *submission.Service, config Config) *Service {
	return &Service{db: db, runs: runs, fleet: fleet, chat: chat, submissions: submissions, config: config}
}

// rowsPerStatement stays well under the databases' limits on a statement's arguments.
const rowsPerStatement = 500

// Create stores a comparison and starts its run.
func (s *Service) Create(ctx context.Context, in Input) (*ent.Comparison, error) {
	if err := viewer.Require(ctx, viewer.Developer); err != nil {
		return nil, err
	}
	subs, subsErr := s.contestants(ctx, in.Submissions)
	p, err := s.plan(ctx, in, subs)
	if err := errors.Join(subsErr, err); err != nil {
		return nil, err
	}
	comparisonID, err := store.Transact(ctx, s.db, func(ctx context.Context, tx *store.Tx) (string, error) { return s.store(ctx, tx, p, subs) })
	if err != nil {
		return nil, fmt.Errorf("store the comparison: %w", err)
	}
	return s.Get(ctx, comparisonID)
}

// A plan is the checked conversations and judge of a comparison.
type plan struct {
	prompts  []*ent.ComparisonPrompt
	warnings []string
	judge    judgeChoice
}

func (s *Service) plan(ctx context.Context, in Input, subs []*ent.Submission) (*plan, error) {
	conversations, warnings, conversationsErr := s.conversations(in)
	j, judgeErr := s.chooseJudge(ctx, in, subs)
	if err := errors.Join(conversationsErr, judgeErr); err != nil {
		return nil, err
	}
	prompts := make([]*ent.ComparisonPrompt, len(conversations))
	for i, c := range conversations {
		encoded, err := json.Marshal(c.Conversation)
		if err != nil {
			return nil, err
		}
		prompts[i] = &ent.ComparisonPrompt{Number: i, Conversation: encoded, Category: tag.Category(c.Category)}
	}
	return &plan{prompts, warnings, j}, nil
}

// store also starts the run, and returns the comparison's id.
func (s *Service) store(ctx context.Context, tx *store.Tx, p *plan, subs []*ent.Submission) (string, error) {
	if err := s.checkQuota(ctx, tx); err != nil {
		return "", err
	}
	comparisonID, v, j := id.New("cmp"), viewer.From(ctx), p.judge
	r, err := s.runs.Start(ctx, tx, run.Request{Kind: pipelinerun.KindCOMPARE, DeveloperID: v.DeveloperID, Argument: comparisonID, Warnings: p.warnings})
	if err != nil {
		return "", err
	}
	err = tx.Comparison.Create().SetID(comparisonID).SetDeveloperID(v.DeveloperID).SetRunID(r.ID).AddSubmissions(subs...).
		SetJudge(j.kind).SetJudgeName(j.name).SetRewardOf(j.rewardOf).SetNumConversations(len(p.prompts)).Exec(ctx)
	if err != nil {
		return "", err
	}
	for some := range slices.Chunk(p.prompts, rowsPerStatement) {
		err := tx.ComparisonPrompt.MapCreateBulk(some, func(c *ent.ComparisonPromptCreate, i int) {
			c.SetComparisonID(comparisonID).SetNumber(some[i].Number).SetConversation(some[i].Conversation).SetCategory(some[i].Category)
		}).Exec(ctx)
		if err != nil {
			return "", err
		}
	}
	return comparisonID, nil
}

func (s *Service) checkQuota(ctx context.Context, tx *store.Tx) error {
	v := viewer.From(ctx)
	n, err := tx.PipelineRun.Query().Where(pipelinerun.DeveloperID(v.DeveloperID), pipelinerun.KindEQ(pipelinerun.KindCOMPARE), run.Unfinished()).Count(ctx)
	if err != nil {
		return fmt.Errorf("count unfinished comparisons: %w", err)
	}
	if n >= s.config.MaxUnfinished && !v.IsAdmin() {
		return fault.New(fault.QuotaExceeded, "You have %d comparisons under way, and the limit is %d.", n, s.config.MaxUnfinished).
			WithHint("Wait for one to end, or cancel its run.")
	}
	return nil
}

// Query finds the viewer's comparisons, each with its submissions.
func (s *Service) Query() *ent.ComparisonQuery {
	return s.db.Read.Comparison.Query().WithSubmissions(func(q *ent.SubmissionQuery) { q.Order(entsub.ByID()).WithDeveloper() })
}

// Get returns one of the viewer's comparisons.
func (s *Service) Get(ctx context.Context, id string) (*ent.Comparison, error) {
	c, err := s.Query().Where(comparison.ID(id)).Only(ctx)
	if ent.IsNotFound(err) {
		return nil, fault.New(fault.NotFound, "There is no comparison %.80q.", id).At("comparison")
	}
	if err != nil {
		return nil, fmt.Errorf("read the comparison: %w", err)
	}
	return c, nil
}

// Delete removes one of the viewer's comparisons with all its text, and cancels its run and its experiment.
func (s *Service) Delete(ctx context.Context, id string) error {
	if err := viewer.Require(ctx, viewer.Developer); err != nil {
		return err
	}
	// Its owner may delete it also while it is hidden from them.
	own, err := s.db.Read.Comparison.Query().Where(comparison.ID(id), comparison.DeveloperID(viewer.From(ctx).OwnerID())).Exist(viewer.System(ctx))
	if err == nil && !own {
		_, err = s.Get(ctx, id)
	}
	if err != nil {
		return err
	}
	return s.db.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		runs, err := tx.PipelineRun.Query().Where(pipelinerun.KindEQ(pipelinerun.KindCOMPARE), pipelinerun.Argument(id), run.Unfinished()).IDs(ctx)
		if err != nil {
			return fmt.Errorf("find the comparison's runs: %w", err)
		}
		for _, runID := range runs {
			if err := s.runs.Cancel(ctx, tx, runID, fmt.Sprintf("%s has deleted the comparison.", viewer.From(ctx).UID)); err != nil {
				return err
			}
		}
		if err := experiment.Abort(ctx, tx, id, entabtest.StatusCANCELED, "Its comparison was deleted."); err != nil {
			return err
		}
		for _, rows := range []interface {
			Exec(context.Context) (int, error)
		}{
			tx.ComparisonMatch.Delete().Where(comparisonmatch.ComparisonID(id)),
			tx.ComparisonReply.Delete().Where(comparisonreply.ComparisonID(id)),
			tx.ComparisonPrompt.Delete().Where(comparisonprompt.ComparisonID(id)),
			tx.Comparison.Delete().Where(comparison.ID(id)),
		} {
			if _, err := rows.Exec(ctx); err != nil {
				return fmt.Errorf("delete the comparison: %w", err)
			}
		}
		return nil
	})
}
