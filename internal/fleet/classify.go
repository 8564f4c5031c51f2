package fleet

import (
	"context"
	"fmt"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/artifact"
	"github.com/tiltyard/tiltyard/ent/hold"
	"github.com/tiltyard/tiltyard/ent/predicate"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/model/head"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/serving"
	"github.com/tiltyard/tiltyard/internal/store"
)

// Classify runs a classifier on the inputs that encode makes with its tokenizer.
func (s *Service) Classify(ctx context.Context, a *ent.Artifact, encode func(*prompt.Encoder) ([][]int32, error)) ([]head.Scores, error) {
	var states [][]float32
	err := s.Use(ctx, a, func(engine serving.Engine) error {
		inputs, err := encode(prompt.NewEncoder(a.Info.Vocabulary, engine))
		if err != nil {
			return err
		}
		states, err = engine.Embed(ctx, inputs)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("run the classifier: %w", err)
	}
	h, err := s.head(ctx, a)
	if err != nil {
		return nil, fmt.Errorf("load the classifier's head: %w", err)
	}
	scores := make([]head.Scores, len(states))
	for i, state := range states {
		scores[i], err = h.Scores(state)
		if err != nil {
			return nil, fmt.Errorf("apply the classifier's head: %w", err)
		}
	}
	return scores, nil
}

// Reward is a reward model's score of one reply, with the text that a classifier read.
type Reward struct {
	Score float64
	Input string
}

// Rewards scores replies to a conversation with a submission's reward model, whose artifact is a. A learned reward may have none.
func (s *Service) Rewards(ctx context.Context, a *ent.Artifact, sub *ent.Submission, c prompt.Conversation, replies []string) ([]Reward, error) {
	if slug := sub.RewardSource.Learned; slug != "" {
		return s.LearnedRewards(ctx, a, slug, c, replies)
	}
	reading, rewards := sub.RewardSource, make([]Reward, len(replies))
	scoring := prompt.Scoring{Formatter: *sub.RewardFormatter, Ending: reading.Ending, MaxTokens: *sub.RewardTokens}
	scores, err := s.Classify(ctx, a, func(e *prompt.Encoder) ([][]int32, error) {
		inputs, err := prompt.ForScoring(ctx, e, scoring, c, replies)
		ids := make([][]int32, len(inputs))
		for i, input := range inputs {
			ids[i], rewards[i].Input = input.Tokens, input.Text
		}
		return ids, err
	})
	if err != nil {
		return nil, err
	}
	for i := range scores {
		rewards[i].Score, err = scores[i].Reward(reading.Label, reading.Direction == record.Minimize)
		if err != nil {
			return nil, err
		}
	}
	return rewards, nil
}

// BuiltFrom matches the finished artifacts of a repo that somebody holds.
func BuiltFrom(repo string) predicate.Artifact {
	return artifact.And(artifact.Repo(repo), artifact.StatusEQ(artifact.StatusREADY), artifact.KeyNotNil())
}

// HoldBuiltJudge makes the newest finished artifact of a repo the submission's safety judge, and reports
// whether there is one. If not, the submission holds no judge afterwards. It proves no access, so the
// repo must be the operator's choice.
func HoldBuiltJudge(ctx context.Context, tx *store.Tx, submissionID, repo string) (bool, error) {
	earlier := hold.And(hold.SubmissionID(submissionID), hold.RoleEQ(hold.RoleJUDGE))
	id, err := tx.Artifact.Query().Where(BuiltFrom(repo)).Order(ent.Desc(artifact.FieldID)).FirstID(ctx)
	if ent.IsNotFound(err) {
		return false, release(ctx, tx, submissionID, earlier)
	}
	if err != nil {
		return false, fmt.Errorf("find the built judge: %w", err)
	}
	return true, holdArtifact(ctx, tx, submissionID, hold.RoleJUDGE, id)
}

func (s *Service) head(ctx context.Context, a *ent.Artifact) (*head.Head, error) {
	if h, ok := s.heads.Load(a.ID); ok {
		return h.(*head.Head), nil
	}
	file, err := s.config.Blobs.Open(ctx, *a.Head)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	h, err := head.Load(file)
	if err != nil {
		return nil, err
	}
	s.heads.Store(a.ID, h)
	return h, nil
}
