package convert

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"runtime"

	"github.com/tiltyard/tiltyard/internal/model/gguf"
	"github.com/tiltyard/tiltyard/internal/model/head"
	"github.com/tiltyard/tiltyard/internal/model/quant"
)

// Options steers a conversion. The output depends on the Scheme alone.
type Options struct {
	// Scheme is the quantization. The default is quant.DefaultScheme of the model's parameters.
	Scheme quant.Scheme
	// Threads is how many chunks are encoded at once. The default is one for each processor.
	Threads int
	// Scratch is the folder of the file in which weights from a stream wait for the rest of their tensor: experts,
	// quantized weights and adapters. The default is the system's temporary folder.
	Scratch string
	// Progress, if set, is called on the caller's goroutine after every chunk, which is up to thousands
	// of times a second. Its last call has everything done.
	Progress func(Progress)
}

// Progress says how far a conversion has come.
type Progress struct {
	// SourceBytes have been read, of TotalSourceBytes.
	SourceBytes, TotalSourceBytes int64
	// Tensors have been written, of TotalTensors.
	Tensors, TotalTensors int
}

// Write converts the weights in one pass: it reads each shard once from start to end and writes the
// GGUF file to w as it goes, in memory that does not grow with the model. What it wrote is of no use if
// it fails. For a classifier it returns the head, which the file does not hold, and otherwise nil.
func (p *Plan) Write(ctx context.Context, w io.Writer, options Options) (*head.Head, error) {
	scheme, err := quant.ParseScheme(string(p.orDefault(options.Scheme)))
	if err != nil {
		return nil, err
	}
	if options.Threads <= 0 {
		options.Threads = runtime.GOMAXPROCS(0)
	}
	if options.Progress == nil {
		options.Progress = func(Progress) {}
	}
	options.Scheme = scheme
	if err := p.writeStart(w, scheme); err != nil {
		return nil, fmt.Errorf("write the GGUF header: %w", err)
	}
	pipe := newPipeline(p, w, options)
	defer pipe.close()
	steps := p.schedule()
	for _, s := range p.shards {
		if err := pipe.convert(ctx, s, steps[s]); err != nil {
			return nil, err
		}
	}
	return p.assembleHead(pipe.headData)
}

// writeStart writes all that comes before the first shard's tensors.
func (p *Plan) writeStart(w io.Writer, scheme quant.Scheme) error {
	if _, err := p.header(scheme).WriteTo(w); err != nil {
		return err
	}
	for _, c := range p.layout.constants {
		data, err := binary.Append(nil, binary.LittleEndian, c.values)
		if err != nil {
			return err
		}
		if _, err := w.Write(append(data, make([]byte, gguf.Padding(int64(len(data))))...)); err != nil {
			return err
		}
	}
	return nil
}

// assembleHead takes the head's tensors as F32, by name.
func (p *Plan) assembleHead(data map[string][]byte) (*head.Head, error) {
	if len(p.layout.headLayers) == 0 {
		return nil, nil
	}
	values := map[string][]float32{}
	for name, raw := range data {
		values[name] = make([]float32, len(raw)/4)
		if err := quant.Decode(values[name], raw, quant.F32); err != nil {
			return nil, fmt.Errorf("decode %s of the head: %w", name, err)
		}
	}
	h := &head.Head{Labels: p.info.Labels, MultiLabel: p.layout.multiLabel}
	for _, l := range p.layout.headLayers {
		layer := head.Layer{Weight: values[l.name+".weight"], Bias: values[l.name+".bias"], Activation: l.activation}
		if layer.Bias == nil {
			layer.Bias = make([]float32, len(layer.Weight)/p.layout.hidden)
		}
		h.Layers = append(h.Layers, layer)
	}
	return h, nil
}
