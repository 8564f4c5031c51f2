package convert

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model"
)

const (
	causalSuffix     = "ForCausalLM"
	classifierSuffix = "ForSequenceClassification"
)

// architecture is a family of models that transformers knows.
type architecture struct {
	// modelType is what config.json calls the family.
	modelType string
	// classes holds the one that a config without any means, and then the others.
	classes []string
	// lay fills in a layout from the config.
	lay func(*layout, *config)
}

func architectures() []architecture {
	decoder := func(name string) []string { return []string{name + causalSuffix, name + classifierSuffix} }
	return []architecture{
		{"llama", append(decoder("Llama"), "LLaMAForCausalLM"), layLlama},
		{"mistral", decoder("Mistral"), layMistral},
		{"mistral3", []string{"Mistral3ForConditionalGeneration"}, layMistral3},
		{"qwen2", decoder("Qwen2"), layQwen2},
		{"qwen3", decoder("Qwen3"), layQwen3},
		{"gemma3_text", []string{"Gemma3ForCausalLM"}, layGemma3},
		{"gemma3", []string{"Gemma3ForConditionalGeneration"}, layGemma3WithVision},
		{"gpt2", []string{"GPT2LMHeadModel", "GPT2" + classifierSuffix}, layGPT2},
		{"bert", []string{"Bert" + classifierSuffix}, layBERT},
		{"distilbert", []string{"DistilBert" + classifierSuffix}, layDistilBERT},
	}
}

func newLayout(c *config) (*layout, error) {
	refuseQuantized(c)
	a, class, found := findArchitecture(c)
	if !found {
		refuseArchitecture(c, class)
		return nil, errors.Join(*c.faults...)
	}
	l := &layout{class: class, family: a.modelType, rules: map[string]rule{}}
	if strings.HasSuffix(class, classifierSuffix) {
		l.pooling = model.PoolLast
		l.multiLabel = c.text("problem_type", "") == "multi_label_classification"
	}
	if c.has("auto_map") {
		l.warnings = append(l.warnings, "config.json points to code in the repo (auto_map), which is never run: the model is built as a plain "+class+".")
	}
	a.lay(l, c)
	l.checkShape(c)
	return l, errors.Join(*c.faults...)
}

func findArchitecture(c *config) (a architecture, class string, found bool) {
	if classes := asList(c.values["architectures"]); len(classes) > 0 {
		class, _ = classes[0].(string)
	}
	modelType := c.text("model_type", "")
	for _, a := range architectures() {
		if slices.Contains(a.classes, class) || class == "" && a.modelType == modelType {
			return a, cmp.Or(class, a.classes[0]), true
		}
	}
	return architecture{}, cmp.Or(class, modelType), false
}

func refuseArchitecture(c *config, class string) {
	f := fault.New(fault.UnsupportedArchitecture, "The architecture %.80s is not supported.", class)
	if class == "" {
		f = fault.New(fault.UnsupportedArchitecture, "config.json names no architecture.")
	} else if c.has("auto_map") {
		f = fault.New(fault.UnsupportedArchitecture, "The architecture %.80s needs remote code from its repo, which is never run.", class)
	}
	c.refuse(f.WithHint("Use a Llama, Mistral, Qwen2, Qwen3, Gemma 3 or GPT-2 language model, " +
		"or a Llama, Mistral, Qwen, GPT-2, BERT or DistilBERT sequence classifier."))
}

func refuseQuantized(c *config) {
	for _, settings := range []*config{c, c.section("text_config")} {
		if !settings.has("quantization_config") {
			continue
		}
		q := settings.section("quantization_config")
		method := strings.ToLower(q.text("quant_method", ""))
		switch {
		case method == "gptq" || method == "awq":
			method = strings.ToUpper(method)
		case strings.Contains(method, "fp8"):
			method = "FP8"
		case method == "" && (q.has("load_in_4bit") || q.has("load_in_8bit")):
			method = "bitsandbytes"
		}
		c.refuse(quantizedFault(cmp.Or(method, "an unnamed method")))
	}
}

func quantizedFault(method string) *fault.Error {
	return fault.New(fault.UnsupportedWeights, "The weights are already quantized with %.40s.", method).
		WithHint("Use the original weights in BF16, F16 or F32.")
}
