package convert

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/folder"
	"github.com/tiltyard/tiltyard/internal/model/lora"
	"github.com/tiltyard/tiltyard/internal/model/safetensors"
	"github.com/tiltyard/tiltyard/internal/model/tokenizer"
)

// FieldBase is the input that a fault of an adapter's base blames. A caller maps it to its own name for it.
const FieldBase = "base"

var (
	errAdapter      = errors.New("the repo holds an adapter")
	errBitsAndBytes = errors.New("the weights are those of bitsandbytes")
)

// Adapter is a LoRA adapter that has no fault of its own. It is safe for concurrent use.
type Adapter struct {
	config  *lora.Config
	changes map[string]*lora.Change
	shard   *shard
	files   *folder.Folder
	limits  Limits
}

// ReadAdapter reads the config and the header of the adapter in a folder. It returns nil if there is none.
func ReadAdapter(ctx context.Context, source model.Source, limits ...Limits) (*Adapter, error) {
	a := &Adapter{limits: withDefaults(limits)}
	a.files = folder.New(source, a.limits.FileBytes)
	found, err := a.read(ctx)
	if failed, ok := errors.AsType[*folder.SourceError](err); ok {
		return nil, failed.Err
	}
	if err != nil || !found {
		return nil, err
	}
	return a, nil
}

func (a *Adapter) read(ctx context.Context) (found bool, err error) {
	data, err := a.files.Read(ctx, lora.ConfigFile)
	if err != nil || data == nil {
		return false, err
	}
	header, err := safetensors.Peek(ctx, a.files, lora.WeightsFile, a.limits.HeaderBytes)
	if err != nil || header == nil {
		return false, err
	}
	a.shard = &shard{source: a.files.Source, name: lora.WeightsFile, header: header}
	a.config, err = lora.ParseConfig(data)
	if err != nil {
		return false, err
	}
	a.changes, err = a.config.Changes(header.Tensors)
	return err == nil, err
}

// Base returns the model that the adapter says it was trained on: a repo, a path on its trainer's disk, or nothing.
func (a *Adapter) Base() (name, revision string) { return a.config.Base() }

// CheckBaseName refuses the base that the adapter names, if that name is one of a 4-bit copy.
func (a *Adapter) CheckBaseName() error {
	name, _ := a.Base()
	if original := lora.Original(name); original != "" {
		return fourBitFault(fmt.Sprintf("%.200s", name), original)
	}
	return nil
}

func fourBitFault(name, original string) error {
	return fault.New(fault.UnsupportedWeights, "The adapter's base, %s, is a copy that bitsandbytes has quantized.", name).
		WithHint("Give its original as the base: %.200s.", original).At(FieldBase)
}

// Inspect is the package's Inspect for the base with the adapter merged into it. The tokenizer and the generation
// config are the adapter's, where it has them. A fault of the base blames FieldBase.
func (a *Adapter) Inspect(ctx context.Context, base model.Source) (*Plan, error) {
	return inspect(ctx, base, a.limits, a)
}

// loadTokenizer falls back on the base's tokenizer, and on the base's chat template.
func (a *Adapter) loadTokenizer(ctx context.Context, base *folder.Folder) (*tokenizer.Tokenizer, error) {
	tok, err := tokenizer.Load(ctx, a.files)
	if errors.Is(err, tokenizer.ErrNone) {
		tok, err = tokenizer.Load(ctx, base)
	}
	if err != nil {
		return nil, err
	}
	return tok, tok.TakeChatTemplate(ctx, a.files, base)
}

func (a *Adapter) readConfig(ctx context.Context, base *folder.Folder) (*config, error) {
	c, err := readConfig(ctx, base)
	if err != nil {
		return nil, err
	}
	c.classifier = a.config.Classifier
	data, err := a.files.Read(ctx, generationFile)
	if err != nil {
		return nil, err
	}
	return c, folder.JSON(generationFile, data, &c.generation)
}

// blameBase rewords the faults of the base's config and weights.
func (a *Adapter) blameBase(err error, c *config) error {
	if errors.Is(err, errBitsAndBytes) {
		named, _ := a.Base()
		origin, _ := c.values["_name_or_path"].(string)
		return fourBitFault("as it was given", cmp.Or(lora.Original(named), lora.Original(origin), origin, "the model in BF16 or F16 that the copy was made from"))
	}
	return BlameBase(err)
}

// BlameBase says of each fault that it is about an adapter's base.
func BlameBase(err error) error {
	return fault.Map(err, func(f *fault.Error) *fault.Error {
		f = f.At(FieldBase)
		f.Message = "The adapter's base cannot be used. " + f.Message
		return f
	})
}
