package submission

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/fleet"
	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/convert"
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
	// name is the repo, a learned reward's slug, RewardDefault or RewardLikelihood.
	name string
	// asked is nil for RewardLikelihood. Unless stored is set, what it leaves empty is still to be chosen.
	asked  *record.Reward
	stored bool
}

type rewardRecipe struct {
	rewardChoice
	// learned is set for a learned reward, whose checkpoint is its backbone.
	learned *ent.LearnedReward
	// checkpoint is nil without a model, and if the Hub did not answer in time.
	checkpoint  *fleet.Checkpoint
	source      record.Reward
	formatter   *prompt.Formatter
	tokens      int
	memoryBytes int64
	warnings    []string
}

func (r rewardRecipe) complete() bool {
	return r.asked == nil || r.checkpoint != nil || (r.learned != nil && r.learned.Backbone == nil)
}

// scheme is the checkpoint's quantization.
func (r rewardRecipe) scheme() quant.Scheme {
	if r.learned != nil {
		return quant.Scheme(r.learned.Backbone.Quantization)
	}
	return ClassifierScheme(r.checkpoint)
}

func (s *Service) chooseReward(req record.Request) rewardChoice {
	name := cmp.Or(text(req.RewardRepo), RewardDefault)
	if name == RewardLikelihood || (name == RewardDefault && s.config.DefaultReward == nil) {
		return rewardChoice{name: RewardLikelihood}
	}
	asked := record.Reward{Ref: hub.Ref{Repo: name, Revision: text(req.RewardRevision)}}
	if name == RewardDefault {
		asked = *s.config.DefaultReward
	}
	if label := text(req.RewardLabel); label != "" && !strings.EqualFold(label, asked.Label) {
		// The operator's direction is meant for the operator's label.
		asked.Label, asked.Direction = label, ""
	}
	asked.Direction = valueOr(req.RewardDirection, asked.Direction)
	return rewardChoice{name: name, asked: &asked}
}

var rewardFields = map[string]string{"": "rewardRepo", hub.FieldRevision: "rewardRevision", hub.FieldToken: "hubToken"}

func (s *Service) checkReward(ctx context.Context, a application) (r rewardRecipe, err error) {
	var all faults
	r.rewardChoice = a.reward

	if r.asked != nil {
		all.add(blame(s.inspectReward(ctx, a, &r), rewardFields))
	} else if text(a.RewardLabel) != "" || a.RewardDirection != nil {
		r.warnings = append(r.warnings, "rewardLabel and rewardDirection do nothing, since candidates are ranked by likelihood. Name a classifier as rewardRepo.")
	}
	if r.learned != nil {
		r.warnings = learnedWarnings(a.Request)
		return r, all.err()
	}
	r.formatter = a.rewardFormatter
	var formatWarnings []string
	if r.formatter == nil {
		r.formatter, formatWarnings, err = rewardFormat(ctx, a.RewardFormatter, r.checkpoint)
		all.add(err)
	}
	most := math.MaxInt
	if r.checkpoint != nil {
		most = s.fleet.ContextTokens(r.checkpoint.Info())
		all.add(r.chooseReading(a))
	}
	r.warnings = append(r.warnings, formatWarnings...)
	r.tokens = valueOr(a.RewardTokens, min(defaultRewardTokens, most))
	if r.tokens < minRewardTokens {
		all.add(fault.New(fault.OutOfRange, "rewardTokens is %d.", r.tokens).WithHint("Use %d or more.", minRewardTokens).At("rewardTokens"))
	} else if r.tokens > most {
		all.add(fault.New(fault.OutOfRange, "rewardTokens is %d.", r.tokens).WithHint("Use at most %d, the reward model's context here.", most).At("rewardTokens"))
	}
	return r, all.err()
}

// isTRLShaped reports whether a classifier is what TRL's RewardTrainer makes: a decoder with one output.
// It has learned from texts that its chat template or its end token had closed.
func isTRLShaped(info model.Info) bool {
	return info.Pooling == model.PoolLast && len(info.Labels) == 1
}

// rewardFormat returns a reward model's templates. By default they are like what it was trained on.
func rewardFormat(ctx context.Context, in record.FormatterInput, c *fleet.Checkpoint) (*prompt.Formatter, []string, error) {
	base := prompt.Transcript()
	switch {
	case c == nil || in.Preset != nil || in.HasTemplates():
	case isTRLShaped(c.Info()) && c.ChatTemplate() != nil:
		in.Preset = new(prompt.Model)
	case findsHarm(c.Info()):
		// It reads the reply alone: one rude word of the user's would drown the differences between candidates.
		base = prompt.Formatter{}
	}
	return formatFor(ctx, "rewardFormatter", in, c, base)
}

// chooseReading settles the label, the direction and the ending.
func (r *rewardRecipe) chooseReading(a application) error {
	info := r.checkpoint.Info()
	r.source = *r.asked
	r.source.Ref, r.source.Base = r.checkpoint.Ref, r.checkpoint.Base
	if r.stored {
		r.warnings = labelWarnings(info, r.source, text(a.RewardLabel) != "" || r.name == RewardDefault)
		return nil
	}

	var err error
	r.source.Label, r.source.Direction, err = chooseLabel(info.Labels, r.asked.Label, r.asked.Direction)
	if err != nil && text(a.RewardLabel) == "" {
		return blameOperator(err)
	}
	if err != nil {
		return fault.At(err, "rewardLabel")
	}
	r.warnings = labelWarnings(info, r.source, r.asked.Label != "")

	if info.Pooling == model.PoolLast && valueOr(a.RewardEndToken, isTRLShaped(info)) {
		r.source.Ending = prompt.ScoringEnding(*r.formatter, info)
		if r.source.Ending == "" && info.EndToken == "" {
			r.warnings = append(r.warnings, "The reward model names no end token, so it is read at each reply's last token. Set eos_token in its tokenizer_config.json.")
		}
	}
	return nil
}

func (s *Service) inspectReward(ctx context.Context, a application, r *rewardRecipe) error {
	if r.name != RewardDefault {
		return s.inspectAsked(ctx, a, r, s.tokenOf(a.token, a.admin), a.admin)
	}
	err := s.inspectAsked(ctx, a, r, s.config.HubToken, true)
	if r.awaitsTraining(err) {
		warning := fmt.Sprintf("The server's default reward, %s, has not been trained yet, so candidates are ranked by likelihood.", r.asked.Repo)
		*r = rewardRecipe{rewardChoice: rewardChoice{name: RewardLikelihood}, warnings: []string{warning}}
		return nil
	}
	return blameOperator(err)
}

func (s *Service) inspectAsked(ctx context.Context, a application, r *rewardRecipe, token string, anySize bool) error {
	if err := s.resolveLearned(ctx, a, r); err != nil {
		return err
	}
	if r.learned != nil {
		return s.inspectLearned(ctx, r, token, anySize)
	}
	err := s.inspectClassifier(ctx, r, token, anySize)
	if r.checkpoint != nil && r.name != RewardDefault {
		r.name = r.checkpoint.Repo
	}
	return err
}

func (s *Service) inspectClassifier(ctx context.Context, r *rewardRecipe, token string, anySize bool) error {
	var base fleet.BaseChoice
	if r.stored {
		base = fleet.PinnedBase(r.asked.Base)
	}
	c, err := s.inspect(ctx, r.asked.Ref, base, token)
	if c == nil {
		return fault.Map(err, func(f *fault.Error) *fault.Error {
			if f.Field != convert.FieldBase {
				return f
			}
			return f.WithHint("%s A reward model's base can be set only in its adapter_config.json, as base_model_name_or_path.", f.Hint)
		})
	}
	if err := RequireClassifier(c); err != nil {
		return err
	}
	r.checkpoint = c
	r.memoryBytes, err = s.checkSize(ctx, c, ClassifierScheme(c), anySize)
	return err
}

func blameOperator(err error) error {
	return fault.Map(err, func(f *fault.Error) *fault.Error {
		f = f.At("rewardRepo").WithHint("Tell the operator, or set rewardRepo to a classifier or to %q.", RewardLikelihood)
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
	// TRL trains and saves at F32. Rounding such a decoder to F16 moves its scores by tenths.
	if isTRLShaped(c.Info()) && c.SourceBytes() >= 4*c.Info().Parameters {
		return quant.SchemeF32
	}
	return quant.SchemeF16
}
