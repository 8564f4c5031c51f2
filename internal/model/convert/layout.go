package convert

import (
	"fmt"
	"strings"

	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/dequant"
	"github.com/tiltyard/tiltyard/internal/model/gguf"
	"github.com/tiltyard/tiltyard/internal/model/head"
)

// maxLabels is far above any real classifier.
const maxLabels = 4096

// free stands in a rule's shape for a size that the tensor itself decides.
const free = -1

const (
	embeddingName = "token_embd.weight"
	outputName    = "output.weight"
	outputSource  = "lm_head.weight"
)

// layout is what an architecture makes of a config: the model's shape, its metadata and its tensors.
type layout struct {
	// quantization is what config.json states, which the tensors may belie.
	quantization dequant.Config

	// class and family are transformers' names for the model, and architecture is the engine's.
	class, family, architecture string

	layers, hidden, feedForward, heads, kvHeads, headSize, context int
	experts, activeExperts, expertSize                             int

	settings  []gguf.Entry
	constants []constant
	warnings  []string

	// rules is keyed by the name of a tensor without its wrappers.
	rules map[string]rule
	// renamer, if set, turns a family's other names for its tensors into those of the rules.
	renamer *strings.Replacer
	// droppedPrefixes and droppedSuffixes match the tensors that are left out on purpose.
	droppedPrefixes, droppedSuffixes []string
	// embeddingSource is the key of the embedding's rule, and tied says whether it serves as the output too.
	embeddingSource string
	tied            bool
	// alwaysTied is set where the engine reads no output of its own.
	alwaysTied bool

	pooling    model.Pooling
	multiLabel bool
	headLayers []headLayer

	// hasOutput and outputs, the number of a classifier's labels, are known once the tensors are bound.
	hasOutput bool
	outputs   int
}

// rule says what becomes of one tensor.
type rule struct {
	target   string
	shape    []int
	optional bool
	// inHead sends the tensor to the classifier's head, not to the GGUF file.
	inHead     bool
	transposed bool
	// interleave is the size of an attention head whose two halves of rows are to alternate.
	interleave int
	// adjust changes each value.
	adjust func(float32) float32
	// The target of an expert's matrix holds so many experts, of which this is one.
	expert, experts int
}

// constant is a vector of the GGUF file that is computed from the config, such as the divisors of the rotary frequencies.
type constant struct {
	name   string
	values []float32
}

type headLayer struct {
	name       string
	activation head.Activation
}

// set adds metadata under the architecture's name.
func (l *layout) set(entries ...gguf.Entry) {
	for _, entry := range entries {
		entry.Key = l.architecture + "." + entry.Key
		l.settings = append(l.settings, entry)
	}
}

func (l *layout) metadata() []gguf.Entry {
	all := &layout{architecture: l.architecture, settings: []gguf.Entry{gguf.String("general.architecture", l.architecture)}}
	all.set(
		gguf.Uint("block_count", l.layers),
		gguf.Uint("context_length", l.context),
		gguf.Uint("embedding_length", l.hidden),
		gguf.Uint("feed_forward_length", l.feedForward),
		gguf.Uint("attention.head_count", l.heads),
		gguf.Uint("attention.head_count_kv", l.kvHeads),
		gguf.Uint("attention.key_length", l.headSize),
		gguf.Uint("attention.value_length", l.headSize),
	)
	// The numbers are those of llama_pooling_type.
	switch l.pooling {
	case model.PoolMean:
		all.set(gguf.Uint("pooling_type", 1))
	case model.PoolFirst:
		all.set(gguf.Uint("pooling_type", 2))
	case model.PoolLast:
		all.set(gguf.Uint("pooling_type", 3))
	}
	return append(all.settings, l.settings...)
}

// add enters a rule. One whose source holds %d stands for a tensor in every layer.
func (l *layout) add(source string, r rule) {
	if !strings.Contains(source, "%d") {
		l.rules[source] = r
		return
	}
	for i := range l.layers {
		each := r
		each.target = fmt.Sprintf("blk.%d.%s", i, r.target)
		l.rules[fmt.Sprintf(source, i)] = each
	}
}

// weight enters a module's weight, and bias the bias of one with so many outputs.
func (l *layout) weight(source, target string, shape ...int) {
	l.add(source+".weight", rule{target: target + ".weight", shape: shape})
}

func (l *layout) bias(source, target string, outputs int) {
	l.add(source+".bias", rule{target: target + ".bias", shape: []int{outputs}})
}

// biased enters a module that has both.
func (l *layout) biased(source, target string, shape ...int) {
	l.weight(source, target, shape...)
	l.bias(source, target, shape[0])
}

func (l *layout) embedding(source string) {
	l.embeddingSource = source + ".weight"
	l.add(l.embeddingSource, rule{target: embeddingName, shape: []int{free, l.hidden}})
}

// decoderOutput enters what follows the last norm: the next token's logits, or a classifier's scores.
func (l *layout) decoderOutput(c *config, tiedByDefault bool) {
	if l.pooling != "" {
		l.headLayer("score", free, head.Identity, false)
		l.droppedPrefixes = append(l.droppedPrefixes, outputSource)
		return
	}
	l.tied = c.flag("tie_word_embeddings", tiedByDefault)
	l.add(outputSource, rule{target: outputName, shape: []int{free, l.hidden}, optional: true})
}

func (l *layout) headLayer(name string, outputs int, activation head.Activation, biased bool) {
	l.headLayers = append(l.headLayers, headLayer{name, activation})
	l.add(name+".weight", rule{target: name + ".weight", shape: []int{outputs, l.hidden}, inHead: true})
	l.add(name+".bias", rule{target: name + ".bias", shape: []int{outputs}, inHead: true, optional: !biased})
}

// splitEvenly sets up attention in which every head has keys of its own and an equal part of the hidden state.
func (l *layout) splitEvenly(c *config) {
	l.kvHeads, l.headSize = l.heads, l.hidden/l.heads
	if len(*c.faults) == 0 && l.hidden%l.heads != 0 {
		c.unsupported("config.json gives a hidden size of %d, which its %d attention heads do not divide.", l.hidden, l.heads)
	}
}

func (l *layout) checkShape(c *config) {
	if len(*c.faults) == 0 && l.heads%l.kvHeads != 0 {
		c.unsupported("config.json gives %d attention heads, which its %d key-value heads do not divide.", l.heads, l.kvHeads)
	}
}
