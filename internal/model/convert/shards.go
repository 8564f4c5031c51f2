package convert

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/folder"
	"github.com/tiltyard/tiltyard/internal/model/lora"
	"github.com/tiltyard/tiltyard/internal/model/safetensors"
	"github.com/tiltyard/tiltyard/internal/recovery"
)

const (
	indexFile      = "model.safetensors.index.json"
	singleFile     = "model.safetensors"
	pickledAdapter = "adapter_model.bin"

	parallelPeeks = 16
)

// readShards never goes by a file's extension: Mistral's repos hold the same weights twice.
func readShards(ctx context.Context, f *folder.Folder, limits Limits) ([]*shard, error) {
	names, indexed, err := shardNames(ctx, f, limits)
	if err != nil {
		return nil, err
	}
	shards, absent, err := peekShards(ctx, f, names, limits)
	if err == nil && indexed && len(absent) == len(names) {
		// Some uploads merge the shards and leave the index behind.
		if single, missing, err := peekShards(ctx, f, []string{singleFile}, limits); len(missing) == 0 {
			return single, err
		}
	}
	switch {
	case len(absent) > 0 && !indexed:
		return nil, explainNoWeights(ctx, f)
	case len(absent) > 0:
		err = errors.Join(err, fault.New(fault.InvalidModel, "%s lists files that the model lacks: %s.", indexFile, listSome(absent)).
			WithHint("Upload every shard."))
	}
	return shards, err
}

func shardNames(ctx context.Context, f *folder.Folder, limits Limits) (names []string, indexed bool, err error) {
	data, err := f.Read(ctx, indexFile)
	if err != nil || data == nil {
		return []string{singleFile}, false, err
	}
	var index struct {
		Files map[string]string `json:"weight_map"`
	}
	if err := folder.JSON(indexFile, data, &index); err != nil {
		return nil, true, err
	}
	names = slices.Compact(slices.Sorted(maps.Values(index.Files)))
	if len(names) == 0 {
		return nil, true, fault.New(fault.InvalidModel, "%s lists no weights.", indexFile).WithHint("Save the model again with transformers.")
	}
	if len(names) > limits.Shards {
		return nil, true, fault.New(fault.LimitExceeded, "The weights are in %d files, and the limit is %d (--max-shards).", len(names), limits.Shards).
			WithHint("Save the model with a larger max_shard_size.")
	}
	for _, name := range names {
		if !fs.ValidPath(name) || strings.ContainsAny(name, "\\\x00") || name == "." {
			return nil, true, fault.New(fault.InvalidModel, "%s names %.120q, which is not a file in the model's folder.", indexFile, name).
				WithHint("Save the model again with transformers.")
		}
	}
	return names, true, nil
}

func peekShards(ctx context.Context, f *folder.Folder, names []string, limits Limits) (shards []*shard, absent []string, err error) {
	headers, errs := make([]*safetensors.Header, len(names)), make([]error, len(names))
	var (
		group         errgroup.Group
		tensors, size atomic.Int64
	)
	group.SetLimit(parallelPeeks)
	for i, name := range names {
		group.Go(recovery.Wrap(func() error {
			if tensors.Load() > safetensors.MaxTensors || size.Load() > limits.HeaderBytes {
				return nil
			}
			headers[i], errs[i] = safetensors.Peek(ctx, f, name, limits.HeaderBytes)
			if headers[i] != nil {
				tensors.Add(int64(len(headers[i].Tensors)))
				size.Add(headers[i].DataStart)
			}
			return nil
		}))
	}
	if err := group.Wait(); err != nil {
		return nil, nil, fmt.Errorf("read the safetensors headers: %w", err)
	}
	if tensors.Load() > safetensors.MaxTensors {
		return nil, nil, tooManyTensors()
	}
	if size.Load() > limits.HeaderBytes {
		return nil, nil, fault.New(fault.LimitExceeded, "The safetensors headers together are larger than the limit of %s (--max-model-header).", humanize.IBytes(uint64(limits.HeaderBytes))).
			WithHint("Save the model again with transformers.")
	}
	for i, name := range names {
		if headers[i] != nil {
			shards = append(shards, &shard{source: f.Source, name: name, header: headers[i]})
		} else if errs[i] == nil {
			absent = append(absent, name)
		}
	}
	return shards, absent, errors.Join(errs...)
}

func tooManyTensors() *fault.Error {
	return fault.New(fault.LimitExceeded, "The model has more than %d tensors.", safetensors.MaxTensors).WithHint("Use a smaller model, or one that is not quantized.")
}

// listOrProbe returns the folder's listing or, where the source has none, those of the named files that exist.
func listOrProbe(ctx context.Context, f *folder.Folder, names ...string) ([]model.File, error) {
	files := f.Files()
	if files != nil {
		return files, nil
	}
	for _, name := range names {
		if _, err := f.Peek(ctx, name, 0, 1); err == nil {
			files = append(files, model.File{Name: name})
		} else if !fault.Is(err, fault.FileNotFound) {
			return nil, &folder.SourceError{Err: err}
		}
	}
	return files, nil
}

// explainNoWeights says what a repo holds in the place of weights that we can read.
func explainNoWeights(ctx context.Context, f *folder.Folder) error {
	files, err := listOrProbe(ctx, f, lora.ConfigFile, lora.WeightsFile, pickledAdapter, "pytorch_model.bin", "pytorch_model.bin.index.json", "consolidated.safetensors")
	if err != nil {
		return err
	}
	holds := func(suffixes ...string) bool {
		return slices.ContainsFunc(files, func(file model.File) bool { return hasAnySuffix(file.Name, suffixes...) })
	}
	refuse := func(message, hint string) *fault.Error {
		return &fault.Error{Code: fault.UnsupportedWeights, Message: message, Hint: hint}
	}
	const saveAgain = "Load the model with transformers and save it with save_pretrained."
	switch {
	case holds(lora.ConfigFile) && holds(lora.WeightsFile):
		return refuse("The repo holds only an adapter, not a whole model.", "Use the model that the adapter was trained on.").WithCause(errAdapter)
	case holds(pickledAdapter):
		return refuse("The adapter exists only as a pickle file, which can run code and is never opened.", "Load it with PEFT and save it with save_pretrained.").WithCause(errAdapter)
	case holds(lora.ConfigFile, lora.WeightsFile):
		return refuse("The repo holds only an adapter, and not both "+lora.ConfigFile+" and "+lora.WeightsFile+".", "Name the folder that PEFT's save_pretrained wrote.").WithCause(errAdapter)
	case holds(".safetensors"):
		return refuse("The model has safetensors files, but neither "+singleFile+" nor "+indexFile+".", saveAgain)
	case holds(".bin", ".bin.index.json", ".pt", ".pth", ".ckpt"):
		return refuse("The weights exist only as pickle files, which can run code and are never opened.", saveAgain)
	case holds(".gguf"):
		return refuse("The repo holds only GGUF files.", "Use the repo with the safetensors that they were made from.")
	}
	return refuse("The model has no weights: neither "+singleFile+" nor "+indexFile+".", "Name the folder that save_pretrained wrote.")
}

func hasAnySuffix(name string, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(name, suffix) })
}
