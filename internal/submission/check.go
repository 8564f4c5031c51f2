package submission

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/fleet"
	"github.com/tiltyard/tiltyard/internal/fleet/upload"
	"github.com/tiltyard/tiltyard/internal/model/convert"
	"github.com/tiltyard/tiltyard/internal/model/hub"
	"github.com/tiltyard/tiltyard/internal/model/quant"
	"github.com/tiltyard/tiltyard/internal/model/repack"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/recovery"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// An application is a request with what its checks need to know of the applicant.
type application struct {
	record.Request
	// token is the applicant's own, or empty.
	token       string
	developerID string
	admin       bool
	// dryRun is set if nothing will be built.
	dryRun bool
	reward rewardChoice
	base   fleet.BaseChoice
	// formatter and rewardFormatter are those of a submission that has been checked, which stay as they are.
	formatter, rewardFormatter *prompt.Formatter
}

func (a application) applicant() viewer.Viewer {
	if a.admin {
		return viewer.Viewer{DeveloperID: a.developerID, Role: viewer.Admin}
	}
	return viewer.Viewer{DeveloperID: a.developerID, Role: viewer.Developer}
}

// readingUploads returns a context in which the applicant's uploads can be read, and nobody else's.
func (a application) readingUploads(ctx context.Context) context.Context {
	return upload.For(ctx, upload.Reader{DeveloperID: a.developerID, Admin: a.admin, Partial: a.dryRun})
}

// A recipe is an application that has no fault, with every default filled in.
type recipe struct {
	ref    hub.Ref
	scheme quant.Scheme
	params record.GenerationParams
	// model is nil if the Hub did not answer in time. What depends on it is then provisional.
	model       *fleet.Checkpoint
	formatter   *prompt.Formatter
	memoryBytes int64
	reward      rewardRecipe
	warnings    []string
}

// errOutOfTime ends the checks at submit, and leaves them to the run.
var errOutOfTime = errors.New("the Hub did not answer in time")

// hurried bounds a caller's wait for the Hub. A rate limit that outlasts the time ends it at once.
func (s *Service) hurried(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeoutCause(ctx, s.config.CheckTimeout, errOutOfTime)
	deadline, _ := ctx.Deadline()
	ctx, giveUp := context.WithCancelCause(ctx)
	return hub.WithWaiting(ctx, func(_ string, wait time.Duration) {
		if wait > time.Until(deadline) {
			giveUp(errOutOfTime)
		}
	}), func() { giveUp(nil); cancel() }
}

func (s *Service) checkInTime(ctx context.Context, a application) (*recipe, error) {
	ctx, cancel := s.hurried(ctx)
	defer cancel()
	return s.check(ctx, a)
}

// check reports every fault of an application at once, and moves no weights.
func (s *Service) check(ctx context.Context, a application) (*recipe, error) {
	ctx = a.readingUploads(ctx)
	r := &recipe{}
	var all faults
	var rewardErr error
	var both sync.WaitGroup
	both.Go(func() {
		rewardErr = recovery.Call(func() (err error) {
			r.reward, err = s.checkReward(ctx, a)
			return err
		})
	})
	all.add(s.checkModel(ctx, a, r))
	both.Wait()

	var formatErr, paramsErr error
	r.formatter, r.warnings, formatErr = chooseFormat(ctx, a, r.model)
	contextTokens := 0
	if r.model != nil {
		contextTokens = s.fleet.ContextTokens(r.model.Info())
	}
	if a.GenerationParams.StoppingWords == nil && r.model != nil && r.formatter.Own {
		a.GenerationParams.StoppingWords = r.formatter.TurnStops(r.model.Info().Vocabulary)
	}
	r.params, paramsErr = generationParams(a.GenerationParams, s.config.MaxBestOf, contextTokens)
	all.add(paramsErr)
	all.add(formatErr)
	all.add(rewardErr)
	all.add(labelsOf(a.ModelName, a.DisplayName, a.ModelGroup).check())
	if err := all.err(); err != nil {
		return nil, err
	}
	if r.complete() {
		r.warnings = slices.Concat(r.warnings, r.formatter.Warnings(r.model.Info().Vocabulary, r.params.StoppingWords), r.model.Warnings(), r.reward.warnings)
		if r.model.Base == nil && text(a.BaseRepo)+text(a.BaseRevision) != "" {
			r.warnings = append(r.warnings, "baseRepo and baseRevision do nothing, since the model is no adapter.")
		}
		if r.params.BestOf > 1 && r.params.Temperature == 0 {
			r.warnings = append(r.warnings, "At temperature 0 all candidates are the same, so a bestOf above 1 only costs time.")
		}
	}
	return r, nil
}

func (r *recipe) complete() bool {
	return r.model != nil && r.reward.complete()
}

var modelFields = map[string]string{
	"": "modelRepo", hub.FieldRepo: "modelRepo", hub.FieldRevision: "revision", hub.FieldSubfolder: "subfolder", hub.FieldToken: "hubToken",
	convert.FieldBase: "baseRepo",
	hub.FieldFile:     "ggufFile",
}

func (s *Service) checkModel(ctx context.Context, a application, r *recipe) error {
	var all faults
	var err error
	r.scheme, err = parseScheme(text(a.Quantization))
	all.add(err)

	if r.ref, err = (hub.Ref{Repo: a.ModelRepo, Revision: text(a.Revision), Subfolder: text(a.Subfolder), File: text(a.GGUFFile)}).Clean(); err == nil {
		r.model, err = s.inspect(ctx, r.ref, a.base, s.tokenOf(a.token, a.admin))
	}
	// Among the GGUF files of a repo, a quantization says which is meant.
	if errors.Is(err, hub.ErrSeveralModels) && r.ref.File == "" && r.scheme != "" && r.scheme != repack.Original {
		r.ref.File = string(r.scheme)
		r.model, err = s.inspect(ctx, r.ref, a.base, s.tokenOf(a.token, a.admin))
	}
	if r.model != nil {
		info := r.model.Info()
		r.ref = r.model.Ref
		r.scheme, err = r.model.Scheme(r.scheme, s.config.Quantization)
		all.add(fault.At(err, "quantization"))
		r.memoryBytes, err = s.checkSize(ctx, r.model, r.scheme, a.admin)
		if info.IsClassifier() {
			r.model, err = nil, fault.New(fault.UnsupportedArchitecture, "%s is a classifier (%s), which scores text and writes none.", r.ref.Repo, info.Architecture).
				WithHint("Submit a causal language model, and give this one as its rewardRepo.")
		}
	}
	all.add(blame(err, modelFields))
	return all.err()
}

// inspect returns neither a checkpoint nor an error when the time for the checks has run out.
func (s *Service) inspect(ctx context.Context, ref hub.Ref, base fleet.BaseChoice, token string) (*fleet.Checkpoint, error) {
	c, err := s.inspectOnce(ctx, ref, base, token)
	if _, hurried := ctx.Deadline(); hurried && fault.Is(err, fault.RateLimited) {
		return nil, nil
	}
	if err != nil && errors.Is(context.Cause(ctx), errOutOfTime) {
		return nil, nil
	}
	return c, err
}

func (s *Service) checkSize(ctx context.Context, c *fleet.Checkpoint, scheme quant.Scheme, admin bool) (memoryBytes int64, err error) {
	if size, limit := c.Info().Parameters, s.config.MaxParameters; limit > 0 && size > limit && !admin {
		return 0, fault.New(fault.QuotaExceeded, "%s has %s parameters, and this server takes at most %s.", c.Repo, ModelSize(size), ModelSize(limit)).
			WithHint("Submit a smaller model, or ask the operator to raise --max-parameters.")
	}
	return s.fleet.Estimate(context.WithoutCancel(ctx), c, scheme)
}

func parseScheme(name string) (quant.Scheme, error) {
	if name == "" || name == string(repack.Original) {
		return quant.Scheme(name), nil
	}
	scheme, err := quant.ParseScheme(name)
	if err != nil || !slices.Contains(quant.Schemes(), scheme) {
		return "", fault.New(fault.InvalidInput, "%.40q is no quantization that is served here.", name).
			WithHint("Use one of %v.", quant.Schemes()).At("quantization")
	}
	return scheme, nil
}

// blame renames the fields of a checkpoint's faults to those of the request.
func blame(err error, fields map[string]string) error {
	return fault.Map(err, func(f *fault.Error) *fault.Error { return f.At(cmp.Or(fields[f.Field], fields[""])) })
}

// tokenOf returns the token that proves an applicant's access.
func (s *Service) tokenOf(own string, admin bool) string {
	if own == "" && (admin || s.config.ShareHubToken) {
		return s.config.HubToken
	}
	return own
}
