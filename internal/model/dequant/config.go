// Package dequant decodes the matrices of checkpoints that were saved quantized: FP8, compressed-tensors, GPTQ and
// AWQ. In all of them a weight is a small code less a zero point, times a scale that a group of weights shares.
package dequant

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The names of the methods, as messages give them.
const (
	FP8               = "FP8"
	CompressedTensors = "compressed-tensors"
	GPTQ              = "GPTQ"
	AWQ               = "AWQ"
	BitsAndBytes      = "bitsandbytes"
)

// Config is what the quantization_config of config.json says. The zero value is a model that states none.
type Config struct {
	// Method is one of the names above, or the config's own word for another.
	Method string
	// Obstacle names a setting of a known method that rules decoding out.
	Obstacle string

	// A config may give several widths and sizes for different modules. Each matrix's shapes pick among them.
	bits, groupSizes, blockRows []int64
	// zerosLessOne is set for GPTQ's first format, which stores each zero point less one.
	zerosLessOne bool
}

// ParseConfig reads a quantization_config. A value of the wrong type counts as none, and leaves the shapes to decide.
func ParseConfig(values map[string]any) Config {
	c := Config{Method: cmp.Or(word(values, "quant_method"), "an unnamed method")}
	c.readSizes(values, "bits", "weight_block_size")
	switch {
	case c.Method == "gptq":
		c.readGPTQ(values)
	case c.Method == "awq":
		c.Method = AWQ
		c.require("version", cmp.Or(word(values, "version"), word(values, "format")), "gemm")
		c.require("backend", word(values, "backend"), "autoawq", "auto")
	case c.Method == CompressedTensors:
		c.readCompressedTensors(values)
	case c.Method == "fp8", c.Method == "fbgemm_fp8", c.Method == "modelopt" && word(values, "quant_algo") == "fp8":
		c.Method = FP8
	case values["quant_method"] == nil && (values["load_in_4bit"] != nil || values["load_in_8bit"] != nil):
		c.Method = BitsAndBytes
	}
	return c
}

// Decodable reports whether this package decodes the method with these settings.
func (c Config) Decodable() bool {
	return c.Obstacle == "" && slices.Contains([]string{FP8, CompressedTensors, GPTQ, AWQ}, c.Method)
}

func (c *Config) readGPTQ(values map[string]any) {
	format := cmp.Or(word(values, "checkpoint_format"), word(values, "format"))
	c.Method, c.zerosLessOne = GPTQ, format != "gptq_v2"
	// The widths of the usual packing. A module may have another than the config's.
	usual := []int64{4, 8, 3, 2}
	c.bits = append(slices.DeleteFunc(c.bits, func(bits int64) bool { return !slices.Contains(usual, bits) }), usual...)
	c.require("format", format, "gptq", "gptq_v2")
	c.require("rotation", cmp.Or(word(values, "rotation"), word(table(values, "meta"), "rotation")))
	if values["is_marlin_format"] == true {
		c.require("format", "marlin")
	}
}

func (c *Config) readCompressedTensors(values map[string]any) {
	formats := []string{"pack-quantized", "int-quantized", "float-quantized", "naive-quantized", "mixed-precision", "dense"}
	c.require("format", word(values, "format"), formats...)
	c.require("sparsity format", word(table(values, "sparsity_config"), "format"), "dense")
	if len(table(values, "transform_config")) > 0 {
		c.Obstacle = "transform_config"
	}
	groups := table(values, "config_groups")
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		c.require("format", word(table(groups, name), "format"), formats...)
		c.readSizes(table(table(groups, name), "weights"), "num_bits", "block_structure")
	}
}

func (c *Config) readSizes(values map[string]any, bitsKey, blockKey string) {
	// Real configs have one or two of each, and every matrix is tried against all.
	const maxSizes = 32
	add := func(sizes *[]int64, value any, limit float64) {
		if n, ok := value.(float64); ok && n >= 1 && n <= limit && len(*sizes) < maxSizes && !slices.Contains(*sizes, int64(n)) {
			*sizes = append(*sizes, int64(n))
		}
	}
	add(&c.bits, values[bitsKey], 8)
	add(&c.groupSizes, values["group_size"], 1<<30)
	if block, _ := values[blockKey].([]any); len(block) == 2 {
		add(&c.blockRows, block[0], 1<<30)
		add(&c.groupSizes, block[1], 1<<30)
	}
}

// require notes a setting that is given and has none of the allowed values.
func (c *Config) require(name, value string, allowed ...string) {
	if value != "" && !slices.Contains(allowed, value) {
		c.Obstacle = fmt.Sprintf("%s %.40q", name, value)
	}
}

func word(values map[string]any, key string) string {
	text, _ := values[key].(string)
	return strings.ToLower(text)
}

func table(values map[string]any, key string) map[string]any {
	inner, _ := values[key].(map[string]any)
	return inner
}
