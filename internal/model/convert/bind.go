package convert

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model/head"
	"github.com/tiltyard/tiltyard/internal/model/tokenizer"
)

// binding matches a checkpoint's tensors with a layout's rules, and lists those that do not fit.
type binding struct {
	*layout
	bound map[string]*tensor
	// modules holds the pieces of each quantized matrix, by the last part of their names.
	modules map[string]map[string]piece
	// split holds the tensors that have been cut into experts, and excused those that have a fault and so are not bound.
	split, excused map[string]bool
	// packed is set by a tensor that is not of floats, and is neither decoded nor dropped.
	packed bool

	unknown, repeated, misshapen, notFloat, tooLarge, missing, undecodable, misfits []string
}

func newBinding(l *layout) *binding {
	return &binding{layout: l, bound: map[string]*tensor{}, modules: map[string]map[string]piece{}, split: map[string]bool{}, excused: map[string]bool{}}
}

// takeShards takes all tensors of a whole model. It fails only for a quantization that cannot be decoded.
func (b *binding) takeShards(shards []*shard) error {
	if method := quantizedBy(shards); method != "" && !b.quantization.Decodable() {
		return quantizedFault(b.quantization, method)
	}
	for _, s := range shards {
		for i := range s.header.Tensors {
			for _, t := range b.splitExperts(&s.header.Tensors[i]) {
				b.take(piece{t, s})
			}
		}
	}
	if b.quantization.Method != "" && b.packed {
		return quantizedFault(b.quantization, "")
	}
	b.settleQuantized()
	if output := b.bound[outputSource]; output != nil && b.tied && b.bound[b.embeddingSource] == nil {
		// Of two tied tensors, safetensors keeps whichever name sorts first.
		output.rule = b.rules[b.embeddingSource]
		b.bound[b.embeddingSource] = output
		delete(b.bound, outputSource)
	}
	return nil
}

// bind merges the adapter, if there is one, and judges all tensors.
func (p *Plan) bind(b *binding, adapter *Adapter) error {
	p.warnings = append(p.warnings, b.quantizationWarnings()...)
	var mergeErr error
	if adapter != nil {
		// Its pieces come first, so that the base's weights can be converted as they pass.
		p.shards = slices.Insert(p.shards, 0, adapter.shard)
		mergeErr = b.merge(adapter)
	}
	outputErr := b.settleOutput()
	for _, name := range slices.Sorted(maps.Keys(b.rules)) {
		t := b.bound[name]
		if t == nil && !b.rules[name].optional && !b.excused[name] {
			b.missing = append(b.missing, name)
		}
		if t == nil {
			continue
		}
		b.check(t)
		if name != outputSource || !b.tied {
			p.info.Parameters += t.elements()
		}
	}
	p.info.VocabularySize = b.freeSize(tokenizer.MaxTokens, b.embeddingSource, outputSource)
	b.settleHead()
	if err := errors.Join(mergeErr, outputErr, b.faults()); err != nil {
		return err
	}
	p.outputs = gatherOutputs(b.bound, p.shards)
	return nil
}

var (
	// outerWrappers begin a tensor's name or not, with the class that saved it: a base model, DistributedDataParallel,
	// DeepSpeed, PEFT, TRL or Lightning.
	outerWrappers = []string{"model", "language_model", "transformer", "bert", "distilbert", "module", "base_model", "pretrained_model", "_forward_module"}
	// innerWrappers may stand round any layer: torch.compile, FSDP and activation checkpointing.
	innerWrappers = []string{"_orig_mod", "_fsdp_wrapped_module", "_checkpoint_wrapped_module"}
)

// bareName strips the wrappers from a tensor's name, which leaves the key of its rule.
func (l *layout) bareName(name string) string {
	parts := slices.DeleteFunc(strings.Split(name, "."), func(part string) bool { return slices.Contains(innerWrappers, part) })
	for len(parts) > 0 && slices.Contains(outerWrappers, parts[0]) {
		parts = parts[1:]
	}
	name = strings.Join(parts, ".")
	if l.renamer != nil {
		name = l.renamer.Replace(name)
	}
	if module, ok := strings.CutSuffix(name, "LayerNorm.gamma"); ok {
		return module + "LayerNorm.weight"
	}
	if module, ok := strings.CutSuffix(name, "LayerNorm.beta"); ok {
		return module + "LayerNorm.bias"
	}
	return name
}

// drops reports whether a tensor that has no rule is left out on purpose.
func (l *layout) drops(name string) bool {
	return hasAnySuffix(name, l.droppedSuffixes...) || slices.ContainsFunc(l.droppedPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

func (b *binding) take(p piece) {
	name := b.bareName(p.Name)
	r, known := b.rules[name]
	if !known && b.drops(name) || b.takeQuantized(name, p) {
		return
	}
	from, isFloat := p.Float()
	b.packed = b.packed || !isFloat
	switch {
	case !known:
		b.unknown = append(b.unknown, p.Name)
	case b.bound[name] != nil:
		b.repeated = append(b.repeated, p.Name)
	default:
		b.bound[name] = &tensor{rule: r, weights: p, from: from}
	}
}

func (b *binding) check(t *tensor) {
	name := t.weights.Name
	if _, isFloat := t.weights.Float(); !isFloat && t.quantized == nil {
		b.notFloat = append(b.notFloat, fmt.Sprintf("%s (%.20s)", name, t.weights.DType))
		return
	}
	if !t.fits() {
		want := strings.ReplaceAll(fmt.Sprint(t.shape), fmt.Sprint(free), "any")
		b.misshapen = append(b.misshapen, fmt.Sprintf("%s is %v, not %s", name, t.dims(), want))
		return
	}
	if t.update != nil {
		if err := t.update.Fit(t.size()); err != nil {
			b.misfits = append(b.misfits, err.Error())
			return
		}
	}
	if t.tooLarge() {
		b.tooLarge = append(b.tooLarge, fmt.Sprintf("%s (%s)", name, humanize.IBytes(uint64(t.weights.Bytes))))
	}
	if size := t.tableBytes(); size > maxTableBytes {
		b.tooLarge = append(b.tooLarge, fmt.Sprintf("the scales or the adapter's factors for %s (%s)", name, humanize.IBytes(uint64(size))))
	}
}

func (t *tensor) fits() bool {
	return slices.EqualFunc(t.dims(), t.shape, func(got int64, want int) bool { return got == int64(want) || want == free && got > 0 })
}

// tooLarge reports whether the part of a tensor that must be in memory at once passes its limit.
func (t *tensor) tooLarge() bool {
	_, columns := t.size()
	return t.inHead && 4*t.elements() > head.MaxBytes/4 || t.chunkRows()*columns*4 > maxChunkBytes
}

func (b *binding) settleOutput() error {
	output := b.bound[outputSource]
	switch {
	case b.pooling != "", b.excused[outputSource]:
	case output == nil && !b.tied:
		return fault.New(fault.InvalidModel, "The model has no lm_head.weight, and its embedding is not tied to its output.").
			WithHint("Save the whole language model, or set tie_word_embeddings in config.json if it was trained so.")
	case output != nil && b.alwaysTied:
		delete(b.bound, outputSource)
		b.warnings = append(b.warnings, "lm_head.weight is left out: the engine uses the embedding of a "+b.class+" in its place.")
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
	if t.dims()[0] > limit {
		b.tooLarge = append(b.tooLarge, fmt.Sprintf("%s (more than %d rows)", t.weights.Name, limit))
		return 0
	}
	if other != nil && other.fits() && other.dims()[0] != t.dims()[0] {
		b.misshapen = append(b.misshapen, fmt.Sprintf("%s has %d rows, not %d", other.weights.Name, other.dims()[0], t.dims()[0]))
	}
	return int(t.dims()[0])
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
	report(b.unknown, fault.InvalidModel, "The weights hold tensors that a "+b.class+" does not have", "Save an adapter by itself or merged, and remove any extra head.")
	report(b.repeated, fault.InvalidModel, "The weights hold tensors twice", "Save the model again into an empty folder.")
	report(b.misshapen, fault.InvalidModel, "Tensors have other shapes than config.json implies", sameModel)
	report(b.undecodable, fault.InvalidModel, "Quantized matrices do not fit config.json", sameModel)
	report(b.misfits, fault.InvalidModel, "The adapter does not fit its base", "Give the model that the adapter was trained on as the base.")
	report(b.notFloat, fault.UnsupportedWeights, "Tensors have a type that is not supported", "Save the weights in BF16, F16 or F32.")
	report(b.tooLarge, fault.ModelTooLarge, "Tensors are too large to convert in bounded memory", "Use a smaller model of this architecture.")
	return errors.Join(all...)
}
