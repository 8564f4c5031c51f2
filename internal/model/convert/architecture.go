package convert

import (
	"cmp"
	"errors"
	"fmt"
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
		{"mixtral", decoder("Mixtral"), layMixtral},
		{"qwen2", decoder("Qwen2"), layQwen2},
		{"qwen3", decoder("Qwen3"), layQwen3},
		{"qwen3_moe", decoder("Qwen3Moe"), layQwen3MoE},
		{"phi3", decoder("Phi3"), layPhi3},
		{"smollm3", decoder("SmolLM3"), laySmolLM3},
		{"gemma2", decoder("Gemma2"), layGemma2},
		{"gemma3_text", []string{"Gemma3ForCausalLM"}, layGemma3},
		{"gemma3", []string{"Gemma3ForConditionalGeneration"}, layGemma3WithVision},
		{"gpt2", []string{"GPT2LMHeadModel", "GPT2" + classifierSuffix}, layGPT2},
		{"bert", []string{"Bert" + classifierSuffix}, layBERT},
		{"distilbert", []string{"DistilBert" + classifierSuffix}, layDistilBERT},
	}
}

func newLayout(c *config) (*layout, error) {
	var named string
	if classes := asList(c.values["architectures"]); len(classes) > 0 {
		named, _ = classes[0].(string)
	}
	a, class, found := findArchitecture(c, named)
	getsHead := c.classifier && !strings.HasSuffix(class, classifierSuffix)
	if getsHead {
		a, class, found = findArchitecture(c, "AutoModel"+classifierSuffix)
		named = cmp.Or(class, c.text("model_type", "")+" as a sequence classifier")
	}
	if !found {
		refuseArchitecture(c, cmp.Or(named, c.text("model_type", "")))
		return nil, errors.Join(*c.faults...)
	}
	l := &layout{class: class, family: a.modelType, rules: map[string]rule{}, quantization: statedQuantization(c)}
	if named != "" && named != class {
		l.warnings = append(l.warnings, fmt.Sprintf("config.json names the class %.80s, as a trainer's wrapper does: the model is built as a %s.", named, class))
	}
	if strings.HasSuffix(class, classifierSuffix) {
		l.pooling = model.PoolLast
		l.multiLabel = c.text("problem_type", "") == "multi_label_classification"
	}
	if c.has("auto_map") {
		l.warnings = append(l.warnings, "config.json points to code in the repo (auto_map), which is never run: the model is built as a plain "+class+".")
	}
	a.lay(l, c)
	if getsHead {
		// These are the heads with which BERT and DistilBERT fill in masked words.
		l.droppedPrefixes = append(l.droppedPrefixes, "cls.", "vocab_")
	}
	l.checkShape(c)
	return l, errors.Join(*c.faults...)
}

// wrapperClasses stand in a config that was saved from the wrapper, and do not say what is inside.
var wrapperClasses = []string{
	"OptimizedModule", "DataParallel", "DistributedDataParallel", "FullyShardedDataParallel", "DeepSpeedEngine",
	"PeftModel", "PeftModel" + causalSuffix, "PeftModel" + classifierSuffix, "AutoModel" + causalSuffix, "AutoModel" + classifierSuffix,
}

// findArchitecture goes by the class that the config names. Where a wrapper has changed that, it goes by model_type,
// as transformers does.
func findArchitecture(c *config, named string) (a architecture, class string, found bool) {
	all := architectures()
	if i := slices.IndexFunc(all, func(a architecture) bool { return slices.Contains(a.classes, named) }); i >= 0 {
		return all[i], named, true
	}
	i := slices.IndexFunc(all, func(a architecture) bool { return a.modelType == c.text("model_type", "") })
	// Beside auto_map, an unknown class may compute anything.
	if i < 0 || named != "" && c.has("auto_map") {
		return architecture{}, "", false
	}
	if named == "" {
		return all[i], all[i].classes[0], true
	}
	for _, class := range all[i].classes {
		sameTask := strings.HasSuffix(class, classifierSuffix) == strings.HasSuffix(named, classifierSuffix)
		if strings.HasSuffix(named, class) || sameTask && slices.Contains(wrapperClasses, named) {
			return all[i], class, true
		}
	}
	return architecture{}, "", false
}

func refuseArchitecture(c *config, class string) {
	f := fault.New(fault.UnsupportedArchitecture, "The architecture %.80s is not supported.", class)
	if class == "" {
		f = fault.New(fault.UnsupportedArchitecture, "config.json names no architecture.")
	} else if c.has("auto_map") {
		f = fault.New(fault.UnsupportedArchitecture, "The architecture %.80s needs remote code from its repo, which is never run.", class)
	}
	c.refuse(f.WithHint("Use a Llama, Mistral, Mixtral, Qwen2, Qwen3, Qwen3 MoE, Gemma 2, Gemma 3, Phi-3, SmolLM3 or GPT-2 language model, " +
		"or a sequence classifier of BERT, DistilBERT or any of those but Gemma 3."))
}
