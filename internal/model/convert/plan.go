// Package convert turns a checkpoint of safetensors into a GGUF file. Inspect judges all that can be
// judged without the weights and returns a Plan, whose Write streams them in one pass.
package convert

import (
	"fmt"
	"io"
	"slices"

	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/gguf"
	"github.com/tiltyard/tiltyard/internal/model/quant"
)

// Version is part of an artifact's key. Raise it with any change to what a checkpoint converts to.
const Version = 2

// Plan is a checkpoint that has passed inspection. It is safe for concurrent use.
type Plan struct {
	info     model.Info
	warnings []string
	layout   *layout
	// shards are read in this order, which is also the one in which they complete the outputs.
	shards  []*shard
	outputs []output
	// vocabulary holds the tokenizer's metadata.
	vocabulary   []gguf.Entry
	chatTemplate *model.ChatTemplate
}

// Info describes the model.
func (p *Plan) Info() model.Info { return p.info }

// ChatTemplate returns the model's own chat template, or nil if it has none.
func (p *Plan) ChatTemplate() *model.ChatTemplate { return p.chatTemplate }

// Warnings lists the oddities that the conversion works round, a sentence or two for each.
func (p *Plan) Warnings() []string { return slices.Clone(p.warnings) }

// SourceBytes returns the size of the files of weights, all of which Write reads.
func (p *Plan) SourceBytes() int64 {
	total := int64(0)
	for _, s := range p.shards {
		total += s.header.Size
	}
	return total
}

// OutputBytes returns the exact size of what Write writes.
func (p *Plan) OutputBytes(scheme quant.Scheme) int64 {
	return p.header(p.orDefault(scheme)).FileSize()
}

// WriteVocabulary writes a GGUF file without weights, on which an engine can tokenize.
func (p *Plan) WriteVocabulary(w io.Writer) error {
	header := gguf.Header{Metadata: p.metadata()}
	if _, err := header.WriteTo(w); err != nil {
		return fmt.Errorf("write the vocabulary: %w", err)
	}
	return nil
}

func (p *Plan) orDefault(scheme quant.Scheme) quant.Scheme {
	if scheme == "" {
		return quant.DefaultScheme(p.info.Parameters)
	}
	return scheme
}

func (p *Plan) metadata() []gguf.Entry {
	return slices.Concat(p.layout.metadata(), p.vocabulary)
}

// header lists the constants, then the outputs.
func (p *Plan) header(scheme quant.Scheme) gguf.Header {
	h := gguf.Header{Metadata: append(p.metadata(),
		gguf.Uint("general.file_type", int(scheme.FileType())),
		gguf.Uint("general.quantization_version", gguf.QuantizationVersion),
	)}
	// Other programs take the prompt format from there.
	if t := p.chatTemplate; t != nil && t.Err == nil && !p.info.IsClassifier() {
		h.Metadata = append(h.Metadata, gguf.String(gguf.ChatTemplateKey, t.Source))
	}
	for _, c := range p.layout.constants {
		h.Tensors = append(h.Tensors, gguf.Tensor{Name: c.name, Shape: []int64{int64(len(c.values))}, Type: quant.F32})
	}
	for _, o := range p.outputs {
		if !o[0].inHead {
			h.Tensors = append(h.Tensors, p.target(o, scheme))
		}
	}
	return h
}

func (p *Plan) target(o output, scheme quant.Scheme) gguf.Tensor {
	t := o[0]
	shape := slices.Clone(t.dims())
	if !t.transposed {
		slices.Reverse(shape)
	}
	if t.experts > 0 {
		shape = append(shape, int64(t.experts))
	}
	if t.inHead {
		return gguf.Tensor{Name: t.target, Shape: shape, Type: quant.F32}
	}
	l := p.layout
	m := quant.Model{Architecture: l.architecture, Layers: l.layers, Heads: l.heads, KVHeads: l.kvHeads, Experts: l.experts, Tied: !l.hasOutput}
	return gguf.Tensor{Name: t.target, Shape: shape, Type: scheme.TypeOf(m, t.target, shape)}
}
