package standalone

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"github.com/tiltyard/tiltyard/internal/blob"
	"github.com/tiltyard/tiltyard/internal/blob/folder"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/convert"
	"github.com/tiltyard/tiltyard/internal/model/hub"
	"github.com/tiltyard/tiltyard/internal/model/quant"
	"github.com/tiltyard/tiltyard/internal/preference"
	"github.com/tiltyard/tiltyard/internal/recovery"
	"github.com/tiltyard/tiltyard/internal/serving"
)

// lockPoll is how often a process asks whether another has finished its download.
const lockPoll = 200 * time.Millisecond

// artifact is a converted backbone. It is stored as JSON, under the name of each backbone that has led to it.
type artifact struct {
	Backbone preference.Backbone `json:"backbone"`
	Info     model.Info          `json:"info"`
	Weights  blob.Object         `json:"weights"`
	store    *folder.Store
}

func nameOf(b preference.Backbone) string {
	return fmt.Sprintf("%.12x", sha256.Sum256(fmt.Appendf(nil, "%#v %d", b, convert.Version)))
}

// build asks the Hub only where the backbone is not pinned or not cached.
func (c Config) build(ctx context.Context, wanted preference.Backbone) (*artifact, error) {
	if err := os.MkdirAll(c.Dir, 0o700); err != nil {
		return nil, unwritable(c.Dir, err)
	}
	lock := flock.New(filepath.Join(c.Dir, "lock"))
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return nil, cmp.Or(ctx.Err(), unwritable(c.Dir, err))
	}
	store, err := folder.Open(folder.Config{Dir: filepath.Join(c.Dir, "backbones")})
	if err != nil {
		return nil, fmt.Errorf("open the cache: %w", err)
	}
	earlier := c.find(ctx, store, wanted)
	if earlier != nil && earlier.Backbone == wanted {
		return earlier, nil
	}

	pinned, plan, err := c.inspect(ctx, wanted)
	if earlier != nil && fault.Is(err, fault.HubUnavailable) {
		c.Say(fmt.Sprintf("The Hub cannot be reached, so the cached copy of %s is used.", wanted.Repo))
		return earlier, nil
	}
	if err != nil {
		return nil, err
	}
	built := c.find(ctx, store, pinned)
	if built == nil {
		built = &artifact{Backbone: pinned, Info: plan.Info(), store: store}
		if err := c.convert(ctx, plan, built); err != nil {
			return nil, err
		}
	}
	record, _ := json.Marshal(built) // It holds nothing that JSON lacks.
	for _, name := range []preference.Backbone{pinned, wanted} {
		if err := os.WriteFile(c.recordPath(name), record, 0o600); err != nil {
			return nil, unwritable(c.Dir, err)
		}
	}
	return built, nil
}

func (c Config) recordPath(b preference.Backbone) string {
	return filepath.Join(c.Dir, nameOf(b)+".json")
}

// find returns nil for what is missing or damaged, which is then built again.
func (c Config) find(ctx context.Context, store *folder.Store, b preference.Backbone) *artifact {
	found := &artifact{store: store}
	record, err := os.ReadFile(c.recordPath(b))
	if err != nil || json.Unmarshal(record, found) != nil {
		return nil
	}
	if _, err := store.Path(ctx, found.Weights); err != nil {
		return nil
	}
	return found
}

func (c Config) inspect(ctx context.Context, b preference.Backbone) (pinned preference.Backbone, plan *convert.Plan, err error) {
	checkpoint, err := c.Hub.Resolve(ctx, hub.Ref{Repo: b.Repo, Revision: b.Revision, Subfolder: b.Subfolder}, c.Token)
	if err != nil {
		return b, nil, fmt.Errorf("resolve %s: %w", b.Repo, err)
	}
	plan, err = convert.Inspect(ctx, checkpoint.Source)
	if err != nil {
		return b, nil, fmt.Errorf("inspect %s: %w", b.Repo, err)
	}
	b.Repo, b.Revision, b.Subfolder = checkpoint.Repo, checkpoint.Revision, checkpoint.Subfolder
	plan, err = Cut(plan, b.Repo, b.Layers)
	if err != nil {
		return b, nil, err
	}
	b.Layers = plan.Info().Layers
	return b, plan, nil
}

// Cut returns the plan of a repo's backbone. Layers of 0 are preference.DefaultLayers.
func Cut(plan *convert.Plan, repo string, layers int) (*convert.Plan, error) {
	plan, err := plan.Backbone(cmp.Or(layers, preference.DefaultLayers(plan.Info().Layers)))
	if err != nil {
		return nil, fmt.Errorf("cut %s: %w", repo, err)
	}
	// Tekken is a tokenizer that the engine lacks.
	if info := plan.Info(); info.ContextTokens < serving.MaxMeanTokens || info.Vocabulary.Tekken != "" {
		return nil, fault.New(fault.UnsupportedArchitecture, "%s cannot be a backbone, which needs %d positions and a tokenizer other than Tekken.", repo, serving.MaxMeanTokens)
	}
	return plan, nil
}

// convert streams the checkpoint into the store.
func (c Config) convert(ctx context.Context, plan *convert.Plan, a *artifact) error {
	scheme := quant.Scheme(a.Backbone.Quantization)
	size := plan.OutputBytes(scheme)
	c.Say(fmt.Sprintf("Fetching %s: %s to read once, of which %s stay in %s.",
		a.Backbone, humanize.Bytes(uint64(plan.SourceBytes())), humanize.Bytes(uint64(size)), c.Dir))
	progress, done := c.Converting(plan.SourceBytes())
	defer done()
	reader, writer := io.Pipe()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(recovery.Wrap(func() error {
		defer writer.Close()
		_, err := plan.Write(ctx, writer, convert.Options{Scheme: scheme, Threads: c.Engine.Threads, Progress: progress})
		writer.CloseWithError(err)
		return err
	}))
	group.Go(recovery.Wrap(func() (err error) {
		defer reader.Close()
		a.Weights, err = a.store.Put(ctx, nameOf(a.Backbone)+"/model.gguf", reader, size)
		reader.CloseWithError(err)
		return err
	}))
	if err := group.Wait(); err != nil {
		return fmt.Errorf("convert %s: %w", a.Backbone.Repo, err)
	}
	return nil
}

func unwritable(dir string, cause error) error {
	return fault.New(fault.StorageFailed, "The cache in %s cannot be written: %v.", dir, cause).WithHint("Name another folder with --cache.").WithCause(cause)
}
