// Package lora reads LoRA adapters as PEFT saves them, and computes what they add to their base's weights.
package lora

import (
	"errors"
	"iter"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model/folder"
)

// The files of an adapter.
const (
	ConfigFile  = "adapter_config.json"
	WeightsFile = "adapter_model.safetensors"
)

const (
	// mergeYourself is the cure for an adapter that cannot be merged here.
	mergeYourself = "Merge it with PEFT's merge_and_unload, and use the saved result."
	saveAgain     = "Save the adapter again with PEFT."

	// maxPatternBytes bounds all patterns of one kind. One for each module of a 405B model takes half of it.
	maxPatternBytes = 64 << 10
)

// Config is adapter_config.json.
type Config struct {
	// Classifier is set when the adapter makes a sequence classifier of its base.
	Classifier bool
	// KeepsTying is set when a tied output has followed every change of the embedding.
	KeepsTying bool

	file          configFile
	ranks, alphas []pattern
}

type configFile struct {
	Kind         string             `json:"peft_type"`
	Task         string             `json:"task_type"`
	Base         string             `json:"base_model_name_or_path"`
	Revision     string             `json:"revision"`
	Rank         float64            `json:"r"`
	Alpha        float64            `json:"lora_alpha"`
	RankPattern  map[string]float64 `json:"rank_pattern"`
	AlphaPattern map[string]float64 `json:"alpha_pattern"`
	Stabilized   bool               `json:"use_rslora"`
	DoRA         bool               `json:"use_dora"`
	Copied       []string           `json:"modules_to_save"`
	KeepsTying   bool               `json:"ensure_weight_tying"`
	Start        any                `json:"init_lora_weights"`
	// Tokens is a list of ids, or a table of such lists by module.
	Tokens any `json:"trainable_token_indices"`
}

// pattern gives some modules another rank or alpha.
type pattern struct {
	module *regexp.Regexp
	value  float64
}

// ParseConfig reports all faults of the file at once.
func ParseConfig(data []byte) (*Config, error) {
	// The defaults are PEFT's.
	c := &Config{file: configFile{Kind: "LORA", Rank: 8, Alpha: 8}}
	var values map[string]any
	if err := folder.JSON(ConfigFile, data, &values); err != nil {
		return nil, err
	}
	if kind, ok := values["peft_type"].(string); ok && kind != c.file.Kind {
		return nil, unsupported("The adapter is of the kind %.40s, and only LoRA is merged here.", kind).
			WithHint("If PEFT's merge_and_unload takes it, use the saved result.")
	}
	if err := folder.JSON(ConfigFile, data, &c.file); err != nil {
		return nil, err
	}
	c.Classifier, c.KeepsTying = c.file.Task == "SEQ_CLS", c.file.KeepsTying
	var rankErr, alphaErr error
	c.ranks, rankErr = compile("rank_pattern", c.file.RankPattern)
	c.alphas, alphaErr = compile("alpha_pattern", c.file.AlphaPattern)
	return c, errors.Join(c.checkTask(), c.checkStart(), checkVariants(values), rankErr, alphaErr)
}

func (c *Config) checkTask() error {
	if slices.Contains([]string{"", "CAUSAL_LM", "SEQ_CLS"}, c.file.Task) {
		return nil
	}
	return fault.New(fault.UnsupportedArchitecture, "The adapter was trained for the task %.40s.", c.file.Task).
		WithHint("Use one for CAUSAL_LM, or for SEQ_CLS as a reward model.")
}

// checkStart refuses the ways to start training that change the base too, such as PiSSA.
func (c *Config) checkStart() error {
	start, _ := c.file.Start.(string)
	if slices.Contains([]string{"", "gaussian", "eva", "orthogonal", "mica", "nora"}, strings.ToLower(start)) {
		return nil
	}
	return unsupported("The adapter was started with %.40q, which changes the weights of its base.", start).
		WithHint("Save it with path_initial_model_for_weight_conversion, which makes it a plain LoRA, or merge it with PEFT's merge_and_unload.")
}

// checkVariants refuses the settings with which an adapter is more than a sum of its base and a product.
func checkVariants(values map[string]any) error {
	var all []error
	for _, key := range []string{"layer_replication", "alora_invocation_tokens", "use_qalora", "use_bdlora", "arrow_config", "kasa_config"} {
		if list, isList := values[key].([]any); values[key] != nil && values[key] != false && (!isList || len(list) > 0) {
			all = append(all, unsupported("%s sets %s, which is not merged here.", ConfigFile, key))
		}
	}
	return errors.Join(all...)
}

// compile keeps the order of the file, whose keys PEFT sorts.
func compile(key string, table map[string]float64) ([]pattern, error) {
	if textBytes(maps.Keys(table)) > maxPatternBytes {
		return nil, fault.New(fault.LimitExceeded, "%s has more than %d KiB of patterns under %s.", ConfigFile, maxPatternBytes>>10, key).WithHint(mergeYourself)
	}
	var patterns []pattern
	for _, text := range slices.Sorted(maps.Keys(table)) {
		module, err := regexp.Compile(`^(.*\.)?(` + text + `)$`)
		if err != nil || len(counts.FindAllString(text, -1)) != strings.Count(text, "{") {
			return nil, unsupported("%s has the pattern %.80q under %s, which cannot be matched here.", ConfigFile, text, key)
		}
		patterns = append(patterns, pattern{module, table[text]})
	}
	return patterns, nil
}

func textBytes(texts iter.Seq[string]) (total int) {
	for text := range texts {
		total += len(text) + 1
	}
	return total
}

// counts matches the repeats that a pattern may have. Large ones make a short pattern a long program.
var counts = regexp.MustCompile(`[^)]\{\d(,\d)?\}`)

func firstMatch(patterns []pattern, module string, fallback float64) float64 {
	for _, p := range patterns {
		if p.module.MatchString(module) {
			return p.value
		}
	}
	return fallback
}

// scaling returns a module's rank, and the factor of its product.
func (c *Config) scaling(module string) (rank, scale float64) {
	rank, alpha := firstMatch(c.ranks, module, c.file.Rank), firstMatch(c.alphas, module, c.file.Alpha)
	if c.file.Stabilized {
		return rank, alpha / math.Sqrt(rank)
	}
	return rank, alpha / rank
}

// tokens returns the rows of a module that were trained by themselves. What is no whole number is -1.
func (c *Config) tokens(module string) []int64 {
	list, _ := c.file.Tokens.([]any)
	table, _ := c.file.Tokens.(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(table)) {
		if strings.HasSuffix(module, name) {
			list, _ = table[name].([]any)
		}
	}
	rows := make([]int64, len(list))
	for i, item := range list {
		rows[i] = -1
		if row, ok := item.(float64); ok && row == math.Trunc(row) && row <= math.MaxInt32 {
			rows[i] = int64(max(row, -1))
		}
	}
	return rows
}

func unsupported(format string, args ...any) *fault.Error {
	return fault.New(fault.UnsupportedWeights, format, args...).WithHint(mergeYourself)
}
