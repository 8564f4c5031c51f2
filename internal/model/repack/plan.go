// Package repack checks a GGUF model that someone else wrote, and writes it again as one file. An engine never
// parses a stranger's header: it gets ours, which holds only what was checked, and the tensors' data.
package repack

import (
	"fmt"
	"io"
	"slices"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/gguf"
	"github.com/tiltyard/tiltyard/internal/model/quant"
)

// Original is the scheme of a file that keeps a quantization for which package quant has no scheme.
const Original quant.Scheme = "ORIGINAL"

const (
	embeddingName = "token_embd.weight"
	outputName    = "output.weight"
)

// Plan is a GGUF model that has passed inspection. It is safe for concurrent use.
type Plan struct {
	source model.Source
	parts  []part
	// tensors has those of all parts by name.
	tensors  map[string]gguf.Tensor
	settings *settings
	// family is nil for an architecture whose tensors only llama-server knows.
	family       *family
	vocabulary   []gguf.Entry
	chatTemplate *model.ChatTemplate
	info         model.Info
	warnings     []string
}

// part is one file of the model.
type part struct {
	name string
	*gguf.File
}

// Info describes the model.
func (p *Plan) Info() model.Info { return p.info }

// ChatTemplate returns the model's own chat template, or nil if it has none.
func (p *Plan) ChatTemplate() *model.ChatTemplate { return p.chatTemplate }

// Warnings lists the oddities that were worked round, a sentence or two for each.
func (p *Plan) Warnings() []string { return slices.Clone(p.warnings) }

// SourceBytes returns the size of the files, all of which Write reads.
func (p *Plan) SourceBytes() (total int64) {
	for _, part := range p.parts {
		total += part.Size
	}
	return total
}

// Scheme returns the scheme that the model is built with when one is asked for, or none. A file keeps its own
// unless it is of plain floats: weights are never rounded twice.
func (p *Plan) Scheme(asked quant.Scheme) (quant.Scheme, error) {
	switch own := p.ownScheme(); {
	case asked == "" || asked == Original || asked == own:
		return own, nil
	case p.isQuantized():
		return "", fault.New(fault.InvalidInput, "%s is quantized already, and cannot be made %s.", p.parts[0].name, asked).
			WithHint("Leave the quantization out, or choose another file as ggufFile (--gguf).")
	case p.family == nil:
		return "", fault.New(fault.InvalidInput, "A GGUF model of the architecture %s is served as it is, and cannot be made %s.", p.settings.architecture, asked).
			WithHint("Leave the quantization out, or run llama-quantize on the file first.")
	}
	return asked, nil
}

func (p *Plan) fileType() (fileType uint32, stated bool) {
	fileType, stated = p.parts[0].Metadata["general.file_type"].(uint32)
	return fileType, stated
}

func (p *Plan) ownScheme() quant.Scheme {
	fileType, stated := p.fileType()
	for _, scheme := range quant.Schemes() {
		if stated && scheme.FileType() == fileType && (scheme != quant.SchemeF16) == p.isQuantized() {
			return scheme
		}
	}
	return Original
}

func (p *Plan) isQuantized() bool {
	for _, t := range p.tensors {
		if !t.Type.IsFloat() {
			return true
		}
	}
	return false
}

// OutputBytes returns the exact size of what Write writes with a scheme that Scheme returned.
func (p *Plan) OutputBytes(scheme quant.Scheme) int64 { return p.header(scheme).FileSize() }

// WriteVocabulary writes a GGUF file without weights, on which the built-in engine can tokenize.
func (p *Plan) WriteVocabulary(w io.Writer) error {
	// The engine refuses an architecture that it lacks even here, where none plays a part.
	header := gguf.Header{Metadata: append([]gguf.Entry{gguf.String("general.architecture", "llama")}, p.vocabulary...)}
	if _, err := header.WriteTo(w); err != nil {
		return fmt.Errorf("write the vocabulary: %w", err)
	}
	return nil
}

// header lists the tensors as they arrive.
func (p *Plan) header(scheme quant.Scheme) gguf.Header {
	h := gguf.Header{Metadata: slices.Concat(p.settings.entries(), p.vocabulary)}
	if t := p.chatTemplate; t != nil && t.Err == nil {
		h.Metadata = append(h.Metadata, gguf.String(gguf.ChatTemplateKey, t.Source))
	}
	keeps := scheme == "" || scheme == Original || scheme == p.ownScheme()
	fileType, stated := p.fileType()
	if !keeps {
		fileType, stated = scheme.FileType(), true
	}
	if stated {
		h.Metadata = append(h.Metadata, gguf.Uint("general.file_type", int(fileType)))
	}
	h.Metadata = append(h.Metadata, gguf.Uint("general.quantization_version", gguf.QuantizationVersion))

	_, hasOutput := p.tensors[outputName]
	m := quant.Model{Architecture: p.settings.architecture, Layers: p.info.Layers, Heads: p.info.Heads, KVHeads: p.info.KVHeads, Tied: !hasOutput}
	for _, part := range p.parts {
		for _, stored := range part.Tensors {
			t := stored.Tensor
			switch {
			case p.family != nil && len(t.Shape) == 1:
				// The engine ends the process on a norm or a bias of any other type.
				t.Type = quant.F32
			case !keeps:
				t.Type = scheme.TypeOf(m, t.Name, t.Shape)
			}
			h.Tensors = append(h.Tensors, t)
		}
	}
	return h
}
