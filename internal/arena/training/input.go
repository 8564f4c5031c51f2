package training

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/ent/uploadedpair"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model/hub"
	"github.com/tiltyard/tiltyard/internal/preference"
	"github.com/tiltyard/tiltyard/internal/submission"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// NoBackbone is the backbone of a reward that reads style only.
const NoBackbone = "none"

var namePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9 ._-]{0,63}$`)

// Input asks for a training.
type Input struct {
	Name string
	// Signals is nil for all, and empty for none.
	Signals    []string
	Submission *string
	Since      *time.Time
	PairsFile  *string
	Backbone   *string
	Layers     *int
	Baseline   *string
}

// text reads an optional text. Forms send an empty one for none.
func text(given *string) string {
	if given == nil {
		return ""
	}
	return strings.TrimSpace(*given)
}

// check reports every fault of an input at once, without the Hub.
func (s *Service) check(ctx context.Context, in Input) (name string, request record.Training, err error) {
	name = strings.TrimSpace(in.Name)
	request = record.Training{Signals: in.Signals, Submission: text(in.Submission), PairsFile: text(in.PairsFile), Baseline: text(in.Baseline)}
	if in.Since != nil {
		request.Since = *in.Since
	}
	var backboneErr, baselineErr error
	request.Backbone, backboneErr = s.chooseBackbone(in)
	if request.Baseline != "" {
		_, baselineErr = s.findPresent(ctx, viewer.From(ctx), request.Baseline)
	}
	return name, request, errors.Join(checkName(name), backboneErr, fault.At(baselineErr, "baseline"), s.checkPairs(ctx, request))
}

func checkName(name string) error {
	switch {
	case !namePattern.MatchString(name):
		return fault.New(fault.InvalidInput, "%.80q cannot be a reward's name.", name).
			WithHint("Use up to 64 letters from A to Z, digits, spaces, dots, dashes and underscores, and begin with a letter or a digit.").At("name")
	case submission.LooksLikeSlug(name):
		return fault.New(fault.InvalidInput, "%s ends as a slug does.", name).WithHint("Leave out the version, which the server adds.").At("name")
	case name == submission.RewardDefault || name == submission.RewardLikelihood:
		return fault.New(fault.InvalidInput, "%q means something else to rewardRepo.", name).WithHint("Choose another name.").At("name")
	}
	return nil
}

// chooseBackbone returns nil for style only.
func (s *Service) chooseBackbone(in Input) (*record.RewardBackbone, error) {
	repo := text(in.Backbone)
	styleOnly := strings.EqualFold(repo, NoBackbone) || (repo == "" && s.config.NoEngines)
	switch {
	case styleOnly && in.Layers != nil:
		return nil, fault.New(fault.InvalidInput, "layers needs a backbone.").At("layers")
	case styleOnly:
		return nil, nil
	case s.config.NoEngines:
		return nil, fault.New(fault.Unavailable, "This server runs no models of its own.").WithHint("Leave out the backbone, to learn from style alone.").At("backbone")
	case in.Layers != nil && *in.Layers < 1:
		return nil, fault.New(fault.OutOfRange, "layers is %d.", *in.Layers).WithHint("Use 1 or more.").At("layers")
	}
	b := record.RewardBackbone(preference.DefaultBackbone())
	b.Layers = 0
	if in.Layers != nil {
		b.Layers = *in.Layers
	}
	if repo == "" {
		return &b, nil
	}
	ref, err := hub.Ref{Repo: repo}.Clean()
	b.Repo, b.Revision, b.Subfolder = ref.Repo, ref.Revision, ref.Subfolder
	return &b, fault.At(err, "backbone")
}

// checkPairs reads no more pairs than show that a training is worth its run.
func (s *Service) checkPairs(ctx context.Context, request record.Training) error {
	count := 0
	if request.PairsFile != "" {
		var err error
		count, err = s.db.Read.UploadedPair.Query().
			Where(uploadedpair.FileID(request.PairsFile), uploadedpair.DeveloperID(viewer.From(ctx).DeveloperID)).Count(viewer.System(ctx))
		if err != nil {
			return fmt.Errorf("count the uploaded pairs: %w", err)
		}
		if count == 0 {
			return errNoFile(request.PairsFile)
		}
	}
	stored, err := s.countStored(ctx, request, preference.MinPairs)
	if err != nil {
		return err
	}
	if count+stored < preference.MinPairs {
		return fault.New(fault.InvalidState, "Too few pairs: you may read %s, where a reward needs at least %d.", english.Plural(count+stored, "pair", ""), preference.MinPairs).
			WithHint("Record more chats with their retries, edits and likes, or upload a file of pairs.")
	}
	return nil
}

func errNoFile(fileID string) error {
	return fault.New(fault.NotFound, "You have no file of pairs %.60q.", fileID).
		WithHint("Upload it again. A file is kept until it has given a reward, and for a day at most.").At("pairsFile")
}
