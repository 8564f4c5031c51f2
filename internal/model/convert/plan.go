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
	"github.com/tiltyard/tiltyard/internal/model/safetensors"
)

// Version is part of an artifact's key. Raise it with any change to what a checkpoint converts to.
const Version = 1

// quantizationVersion is the version of ggml's block formats.
const quantizationVersion = 2

// Plan is a checkpoint that has passed inspection. It is safe for concurrent use.
type Plan struct {
	source   model.Source
	info     model.Info
	warnings []string
	layout   *layout
	shards   []*shard
	// vocabulary holds the tokenizer's metadata.
	vocabulary   []gguf.Entry
	chatTemplate *model.ChatTemplate
}

// shard is a file of weights.
type shard struct {
	name   string
	header *safetensors.Header
	// tensors are those that we keep, in the order of their data.
	tensors []*tensor
}

// tensor is a tensor of the checkpoint with the rule for it.
type tensor struct {
	safetensors.Tensor
	rule
	from quant.Type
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

// header lists the tensors that we compute, then those of the shards as they arrive.
func (p *Plan) header(scheme quant.Scheme) gguf.Header {
	h := gguf.Header{Metadata: append(p.metadata(),
		gguf.Uint("general.file_type", int(scheme.FileType())),
		gguf.Uint("general.quantization_version", quantizationVersion),
	)}
	if factors := p.layout.ropeFactors; factors != nil {
		h.Tensors = append(h.Tensors, gguf.Tensor{Name: "rope_freqs.weight", Shape: []int64{int64(len(factors))}, Type: quant.F32})
	}
	for _, s := range p.shards {
		for _, t := range s.tensors {
			if !t.inHead {
				h.Tensors = append(h.Tensors, p.target(t, scheme))
			}
		}
	}
	return h
}

func (p *Plan) target(t *tensor, scheme quant.Scheme) gguf.Tensor {
	shape := slices.Clone(t.Shape)
	if !t.transposed {
		slices.Reverse(shape)
	}
	if t.inHead {
		return gguf.Tensor{Name: t.target, Shape: shape, Type: quant.F32}
	}
	l := p.layout
	m := quant.Model{Architecture: l.architecture, Layers: l.layers, Heads: l.heads, KVHeads: l.kvHeads, Tied: !l.hasOutput}
	return gguf.Tensor{Name: t.target, Shape: shape, Type: scheme.TypeOf(m, t.target, shape)}
}
