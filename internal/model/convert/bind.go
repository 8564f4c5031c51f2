package convert

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model/head"
	"github.com/tiltyard/tiltyard/internal/model/safetensors"
	"github.com/tiltyard/tiltyard/internal/model/tokenizer"
)

// binding matches a checkpoint's tensors with a layout's rules, and lists those that do not fit.
type binding struct {
	*layout
	bound map[string]*tensor
	// packed is set by a tensor that is not of floats, and is not one that is dropped anyway.
	packed bool

	unknown, repeated, misshapen, notFloat, tooLarge, missing []string
}

func (p *Plan) bind() error {
	if method := quantizedBy(p.shards); method != "" {
		return quantizedFault(cmp.Or(p.layout.quantization, method))
	}
	b := &binding{layout: p.layout, bound: map[string]*tensor{}}
	for _, s := range p.shards {
		for _, entry := range s.header.Tensors {
			if t := b.take(entry); t != nil {
				s.tensors = append(s.tensors, t)
			}
		}
	}
	if b.quantization != "" && b.packed {
		return quantizedFault(b.quantization)
	}
	if b.quantization != "" {
		p.warnings = append(p.warnings, fmt.Sprintf("config.json says that the weights are quantized with %.40s, but they are plain floats: "+
			"its quantization_config is ignored.", b.quantization))
	}
	outputErr := b.settleOutput()
	for _, name := range slices.Sorted(maps.Keys(b.rules)) {
		if b.bound[name] == nil && !b.rules[name].optional {
			b.missing = append(b.missing, name)
		}
	}
	p.info.VocabularySize = b.freeSize(tokenizer.MaxTokens, b.embeddingSource, outputSource)
	b.settleHead()
	for name, t := range b.bound {
		if name != outputSource || !b.tied {
			p.info.Parameters += t.Elements()
		}
	}
	return errors.Join(outputErr, b.faults())
}

var (
	// outerWrappers begin a tensor's name or not, with the class that saved it: a base model, DistributedDataParallel,
	// DeepSpeed, PEFT, TRL or Lightning.
	outerWrappers = []string{"model", "language_model", "transformer", "bert", "distilbert", "module", "base_model", "pretrained_model", "_forward_module"}
	// innerWrappers may stand round any layer: torch.compile, FSDP and activation checkpointing.
	innerWrappers = []string{"_orig_mod", "_fsdp_wrapped_module", "_checkpoint_wrapped_module"}
)

// bareName strips the wrappers from a tensor's name.
func bareName(name string) string {
	parts := slices.DeleteFunc(strings.Split(name, "."), func(part string) bool { return slices.Contains(innerWrappers, part) })
	for len(parts) > 0 && slices.Contains(outerWrappers, parts[0]) {
		parts = parts[1:]
	}
	name = strings.Join(parts, ".")
	if module, ok := strings.CutSuffix(name, "LayerNorm.gamma"); ok {
		return module + "LayerNorm.weight"
	}
	if module, ok := strings.CutSuffix(name, "LayerNorm.beta"); ok {
		return module + "LayerNorm.bias"
	}
	return name
}

// take returns nil for a tensor that is left out.
func (b *binding) take(entry safetensors.Tensor) *tensor {
	name := bareName(entry.Name)
	r, known := b.rules[name]
	from, isFloat := entry.Float()
	if !known {
		hasPrefix := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
		if !hasAnySuffix(name, b.droppedSuffixes...) && !slices.ContainsFunc(b.droppedPrefixes, hasPrefix) {
			b.unknown = append(b.unknown, entry.Name)
			b.packed = b.packed || !isFloat
		}
		return nil
	}
	if b.bound[name] != nil {
		b.repeated = append(b.repeated, entry.Name)
		return nil
	}
	b.packed = b.packed || !isFloat
	t := &tensor{Tensor: entry, rule: r, from: from}
	b.bound[name] = t
	switch {
	case !isFloat:
		b.notFloat = append(b.notFloat, fmt.Sprintf("%s (%.20s)", t.Name, t.DType))
	case !t.fits():
		want := strings.ReplaceAll(fmt.Sprint(r.shape), fmt.Sprint(free), "any")
		b.misshapen = append(b.misshapen, fmt.Sprintf("%s is %v, not %s", t.Name, t.Shape, want))
	case t.tooLarge():
		b.tooLarge = append(b.tooLarge, fmt.Sprintf("%s (%s)", t.Name, humanize.IBytes(uint64(t.Bytes))))
	}
	return t
}

func (t *tensor) fits() bool {
	return slices.EqualFunc(t.Shape, t.shape, func(got int64, want int) bool { return got == int64(want) || want == free && got > 0 })
}

// tooLarge reports whether the part of a tensor that must be in memory at once passes its limit.
func (t *tensor) tooLarge() bool {
	return t.transposed && t.Bytes > maxTransposedBytes ||
		t.inHead && 4*t.Elements() > head.MaxBytes/4 ||
		t.chunkRows()*t.rowLength()*4 > maxChunkBytes
}

func (b *binding) settleOutput() error {
	output := b.bound[outputSource]
	switch {
	case b.pooling != "":
	case output == nil && !b.tied:
		return fault.New(fault.InvalidModel, "The model has no lm_head.weight, and its embedding is not tied to its output.").
			WithHint("Save the whole language model, or set tie_word_embeddings in config.json if it was trained so.")
	case output != nil && b.tied && b.bound[b.embeddingSource] == nil:
		// Of two tied tensors, safetensors keeps whichever name sorts first.
		output.rule = b.rules[b.embeddingSource]
		b.bound[b.embeddingSource] = output
		delete(b.bound, outputSource)
	default:
		// One that is stored although it is tied is kept, since training may have parted the two.
		b.hasOutput = output != nil
	}
	return nil
}

func (b *binding) settleHead() {
	if n := len(b.headLayers); n > 0 {
		last := b.headLayers[n-1].name
		b.outputs = b.freeSize(maxLabels, last+".weight", last+".bias")
	}
}

// freeSize returns the rows of the first tensor, which the second must share, or 0 if it is unusable.
func (b *binding) freeSize(limit int64, first, second string) int {
	t, other := b.bound[first], b.bound[second]
	if t == nil || !t.fits() {
		return 0
	}
	if t.Shape[0] > limit {
		b.tooLarge = append(b.tooLarge, fmt.Sprintf("%s (more than %d rows)", t.Name, limit))
		return 0
	}
	if other != nil && other.fits() && other.Shape[0] != t.Shape[0] {
		b.misshapen = append(b.misshapen, fmt.Sprintf("%s has %d rows, not %d", other.Name, other.Shape[0], t.Shape[0]))
	}
	return int(t.Shape[0])
}

func (b *binding) faults() error {
	var all []error
	report := func(names []string, code fault.Code, message, hint string) {
		if len(names) > 0 {
			all = append(all, &fault.Error{Code: code, Message: message + ": " + listSome(names) + ".", Hint: hint})
		}
	}
	const sameModel = "Check that config.json and the weights come from the same model."
	report(b.missing, fault.InvalidModel, "The weights lack tensors that a "+b.class+" needs", sameModel)
	report(b.unknown, fault.InvalidModel, "The weights hold tensors that a "+b.class+" does not have", "Merge any adapter and remove any extra head before saving.")
	report(b.repeated, fault.InvalidModel, "The weights hold tensors twice", "Save the model again into an empty folder.")
	report(b.misshapen, fault.InvalidModel, "Tensors have other shapes than config.json implies", sameModel)
	report(b.notFloat, fault.UnsupportedWeights, "Tensors have a type that is not supported", "Save the weights in BF16, F16 or F32.")
	report(b.tooLarge, fault.ModelTooLarge, "Tensors are too large to convert in bounded memory", "Use a smaller model of this architecture.")
	return errors.Join(all...)
}

// quantizedBy recognizes quantized weights whose config does not admit it.
func quantizedBy(shards []*shard) string {
	method := ""
	for _, s := range shards {
		for _, t := range s.header.Tensors {
			switch {
			case strings.HasSuffix(t.Name, ".g_idx"):
				return "GPTQ"
			case strings.HasPrefix(t.DType, "F8_"):
				return "FP8"
			case hasAnySuffix(t.Name, ".absmax", ".SCB"):
				return "bitsandbytes"
			case strings.HasSuffix(t.Name, ".qweight"):
				method = "AWQ or GPTQ"
			}
		}
	}
	return method
}
