package submission

import (
	"context"

	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/fleet"
	"github.com/tiltyard/tiltyard/internal/model/hub"
	"github.com/tiltyard/tiltyard/internal/model/quant"
	"github.com/tiltyard/tiltyard/internal/prompt"
)

// What rewardModel says for a submission that names no repo. rewardRepo takes the same words.
const (
	RewardDefault    = "default"
	RewardLikelihood = "likelihood"
)

const (
	defaultRewardTokens = 256
	minRewardTokens     = 16
)

// rewardChoice says what ranks a submission's candidates.
type rewardChoice struct {
	// name is the repo, RewardDefault or RewardLikelihood.
	name string
	// ref is nil for RewardLikelihood.
	ref *hub.Ref
}

type rewardRecipe struct {
	rewardChoice
	checkpoint  *fleet.Checkpoint
	formatter   *prompt.Formatter
	tokens      int
	memoryBytes int64
}

func (s *Service) chooseReward(req record.Request) rewardChoice {
	switch name := text(req.RewardRepo); {
	case name != "" && name != RewardDefault && name != RewardLikelihood:
		return rewardChoice{name, &hub.Ref{Repo: name, Revision: text(req.RewardRevision)}}
	case name != RewardLikelihood && s.config.DefaultReward != nil:
		return rewardChoice{RewardDefault, s.config.DefaultReward}
	}
	return rewardChoice{name: RewardLikelihood}
}

var rewardFields = map[string]string{"": "rewardRepo", hub.FieldRevision: "rewardRevision", hub.FieldToken: "hubToken"}

func (s *Service) checkReward(ctx context.Context, a application) (r rewardRecipe, err error) {
	var all faults
	r.rewardChoice = a.reward
	r.formatter, err = formatter("rewardFormatter", a.RewardFormatter, prompt.Transcript())
	all.add(err)

	most := 0
	if r.ref != nil {
		all.add(blame(s.inspectReward(ctx, a, &r), rewardFields))
	}
	if r.tokens = valueOr(a.RewardTokens, defaultRewardTokens); r.checkpoint != nil {
		most = s.fleet.ContextTokens(r.checkpoint.Info())
		r.tokens = valueOr(a.RewardTokens, min(defaultRewardTokens, most))
	}
	if r.tokens < minRewardTokens {
		all.add(fault.New(fault.OutOfRange, "rewardTokens is %d.", r.tokens).WithHint("Use %d or more.", minRewardTokens).At("rewardTokens"))
	} else if most > 0 && r.tokens > most {
		all.add(fault.New(fault.OutOfRange, "rewardTokens is %d.", r.tokens).WithHint("Use at most %d, the reward model's context here.", most).At("rewardTokens"))
	}
	return r, all.err()
}

func (s *Service) inspectReward(ctx context.Context, a application, r *rewardRecipe) error {
	operators := r.name == RewardDefault
	token := s.tokenOf(a.token, a.admin)
	if operators {
		token = s.config.HubToken
	}
	c, err := s.inspect(ctx, *r.ref, token)
	if c != nil {
		err = RequireClassifier(c)
	}
	if c != nil && err == nil {
		r.checkpoint, r.ref = c, &c.Ref
		r.memoryBytes, err = s.checkSize(ctx, c, ClassifierScheme(c), a.admin || operators)
	}
	if !operators {
		if r.checkpoint != nil {
			r.name = c.Repo
		}
		return err
	}
	return fault.Map(err, func(f *fault.Error) *fault.Error {
		f = f.At("").WithHint("Tell the operator, or set rewardRepo to a classifier or to %q.", RewardLikelihood)
		f.Message = "The server's default reward model cannot be used. " + f.Message
		return f
	})
}

// RequireClassifier refuses a model that writes text where one that scores it is needed.
func RequireClassifier(c *fleet.Checkpoint) error {
	if c.Info().IsClassifier() {
		return nil
	}
	return fault.New(fault.UnsupportedArchitecture, "%s is a %s, which gives no score.", c.Repo, c.Info().Architecture).
		WithHint("Use a model whose architecture ends in ForSequenceClassification.")
}

// ClassifierScheme keeps small classifiers exact, since their scores are compared to a few digits.
func ClassifierScheme(c *fleet.Checkpoint) quant.Scheme {
	if parameters := c.Info().Parameters; parameters >= 500_000_000 {
		return quant.DefaultScheme(parameters)
	}
	return quant.SchemeF16
}
