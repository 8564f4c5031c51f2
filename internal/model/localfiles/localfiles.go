// Package localfiles finds the files of a model on this machine that a server needs, and cuts them into parts.
package localfiles

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/convert"
	"github.com/tiltyard/tiltyard/internal/model/folder"
	"github.com/tiltyard/tiltyard/internal/model/hub"
)

const (
	indexFile     = "model.safetensors.index.json"
	singleFile    = "model.safetensors"
	adapterFile   = "adapter_model.safetensors"
	tokenizerFile = "tokenizer.json"

	maxNameBytes = 96
)

var (
	// smallFiles are what the converter reads beside the weights.
	smallFiles = []string{
		"config.json", "generation_config.json", "adapter_config.json", tokenizerFile,
		"tokenizer_config.json", "special_tokens_map.json", "added_tokens.json", "chat_template.jinja", "chat_template.json",
	}
	// olderTokenizers are read only where there is no tokenizer.json.
	olderTokenizers = []string{"tokenizer.model", "tekken.json", "vocab.json", "merges.txt", "vocab.txt"}
)

// Selection is the part of a folder that makes up one model.
type Selection struct {
	Dir model.Dir
	// Name is that of the folder or of the GGUF file, in the characters that an upload's may have.
	Name string
	// Needed and LeftOut lie directly in Dir. LeftOut is empty if a file was named, and not its folder.
	Needed, LeftOut []model.File
	// GGUF is the first file of a GGUF model, and empty for safetensors.
	GGUF string
}

// Select takes a folder or a GGUF file. wanted chooses among a folder's GGUF models, and may be empty.
func Select(ctx context.Context, path, wanted string) (*Selection, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, unreadable(path, err)
	}
	info, err := os.Stat(absolute)
	switch {
	case err != nil:
		return nil, unreadable(path, err)
	case !info.IsDir() && !hub.IsGGUF(path):
		return nil, fault.New(fault.InvalidInput, "%s is neither a folder nor a GGUF file.", path).WithHint("Name the folder that holds the model.")
	case !info.IsDir():
		absolute, wanted = filepath.Dir(absolute), filepath.Base(absolute)
	}
	if _, err := os.ReadDir(absolute); err != nil {
		return nil, unreadable(path, err)
	}

	s := &Selection{Dir: model.Dir(absolute), Name: uploadName(filepath.Base(absolute))}
	// macOS leaves a hidden twin of each file on some disks.
	listing := slices.DeleteFunc(append([]model.File{}, s.Dir.Files()...), func(file model.File) bool { return strings.HasPrefix(file.Name, ".") })
	s.Needed, err = hub.ChooseGGUF(listing, wanted)
	if err != nil {
		return nil, err
	}
	if s.Needed == nil {
		s.Needed, err = s.safetensors(ctx, listing)
	} else {
		s.GGUF, s.Name = s.Needed[0].Name, uploadName(ggufEnding.ReplaceAllString(s.Needed[0].Name, ""))
	}
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		s.LeftOut = slices.DeleteFunc(listing, func(file model.File) bool { return slices.Contains(s.Needed, file) })
	}
	return s, nil
}

func unreadable(path string, err error) error {
	if cause := errors.Unwrap(err); cause != nil {
		err = cause
	}
	return fault.New(fault.FileNotFound, "%s cannot be read: %v.", path, err).WithCause(err)
}

// safetensors picks from the listing alone, so a name in an index can reach nothing outside the folder.
func (s *Selection) safetensors(ctx context.Context, listing []model.File) ([]model.File, error) {
	named := func(names ...string) []model.File {
		return slices.DeleteFunc(slices.Clone(listing), func(file model.File) bool { return !slices.Contains(names, file.Name) })
	}
	shards, err := s.shardNames(ctx)
	if err != nil {
		return nil, err
	}
	weights := named(shards...)
	if len(weights) == 0 {
		weights = named(singleFile)
	} else {
		weights = named(append(shards, indexFile)...)
	}
	weights = append(weights, named(adapterFile)...)
	if len(weights) == 0 {
		return nil, s.explainNoWeights(ctx)
	}
	small := smallFiles
	if len(named(tokenizerFile)) == 0 {
		small = slices.Concat(smallFiles, olderTokenizers)
	}
	needed := append(named(small...), weights...)
	slices.SortFunc(needed, func(a, b model.File) int { return strings.Compare(a.Name, b.Name) })
	return slices.Compact(needed), nil
}

func (s *Selection) shardNames(ctx context.Context) ([]string, error) {
	data, err := folder.New(s.Dir, convert.Limits{}.OrDefaults().FileBytes).Read(ctx, indexFile)
	if err != nil {
		return nil, err
	}
	var index struct {
		Files map[string]string `json:"weight_map"`
	}
	if err := folder.JSON(indexFile, data, &index); err != nil {
		return nil, err
	}
	return slices.Compact(slices.Sorted(maps.Values(index.Files))), nil
}

// explainNoWeights points to the checkpoints in a trainer's output folder, and leaves other cases to the converter.
func (s *Selection) explainNoWeights(ctx context.Context) error {
	var inside []string
	entries, _ := os.ReadDir(string(s.Dir)) // Select has read it once.
	for _, entry := range entries {
		holdsWeights := func(file model.File) bool {
			return strings.HasSuffix(file.Name, ".safetensors") || hub.IsGGUF(file.Name)
		}
		if slices.ContainsFunc(model.Dir(filepath.Join(string(s.Dir), entry.Name())).Files(), holdsWeights) {
			inside = append(inside, entry.Name())
		}
	}
	noWeights := fault.New(fault.UnsupportedWeights, "%s holds no weights of its own.", s.Dir)
	if len(inside) > 0 {
		return noWeights.WithHint("Name one of its folders: %s.", strings.Join(inside, ", "))
	}
	if _, err := convert.Inspect(ctx, s.Dir); err != nil {
		return err
	}
	return noWeights.WithHint("Save the model with its shards directly in one folder.")
}

var (
	ggufEnding = regexp.MustCompile(`(?i)(-\d{5}-of-\d{5})?\.gguf$`)
	notInAName = regexp.MustCompile(`[^\w.-]+`)
)

func uploadName(name string) string {
	name = strings.Trim(notInAName.ReplaceAllString(name, "-"), ".-")
	if name == "" {
		return "model"
	}
	return name[:min(len(name), maxNameBytes)]
}
