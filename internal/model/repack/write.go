package repack

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model/convert"
	"github.com/tiltyard/tiltyard/internal/model/gguf"
	"github.com/tiltyard/tiltyard/internal/model/head"
	"github.com/tiltyard/tiltyard/internal/model/quant"
)

// chunkWeights is how many weights move at once: a multiple of every block, and at most 1 MiB.
const chunkWeights = 256 << 10

// Write reads each part once from start to end and writes the new file to w as it goes, on one thread and in
// 2 MiB of buffers. What it wrote is of no use if it fails. The head is always nil, as for any model that writes text.
func (p *Plan) Write(ctx context.Context, w io.Writer, options convert.Options) (*head.Head, error) {
	scheme, err := p.Scheme(options.Scheme)
	if err != nil {
		return nil, err
	}
	header := p.header(scheme)
	if _, err := header.WriteTo(w); err != nil {
		return nil, fmt.Errorf("write the GGUF header: %w", err)
	}
	c := &copier{
		w: w, targets: header.Tensors, report: options.Progress, input: make([]byte, 4*chunkWeights), output: make([]byte, 4*chunkWeights),
		progress: convert.Progress{TotalSourceBytes: p.SourceBytes(), TotalTensors: len(header.Tensors)},
	}
	if c.report == nil {
		c.report = func(convert.Progress) {}
	}
	for _, part := range p.parts {
		stream, err := p.source.Open(ctx, part.name)
		if err != nil {
			return nil, fmt.Errorf("open %s: %w", part.name, err)
		}
		err = c.copyPart(&partReader{ctx: ctx, stream: stream}, part)
		_ = stream.Close()
		if err != nil {
			return nil, err
		}
	}
	return nil, nil
}

// copier moves tensors from the parts to the new file.
type copier struct {
	w io.Writer
	// targets has the new file's tensors, of which progress.Tensors are written.
	targets       []gguf.Tensor
	input, output []byte
	progress      convert.Progress
	report        func(convert.Progress)
}

// copyPart reads a part to its end, where a corrupted download shows, before it blames the part's contents.
func (c *copier) copyPart(r *partReader, part part) error {
	start := c.progress.SourceBytes
	moved := func() {
		c.progress.SourceBytes = start + min(r.position, part.Size)
		c.report(c.progress)
	}
	verdict := checkUnchanged(r, part)
	for i := 0; i < len(part.Tensors) && verdict == nil; i++ {
		verdict = c.copyTensor(r, part.Tensors[i], moved)
	}
	if failed, ok := errors.AsType[writeError](verdict); ok {
		return failed.error
	}
	_, _ = io.Copy(io.Discard, r) // The reader keeps its error.
	switch {
	case r.err != io.EOF: //nolint:errorlint // Only the bare io.EOF is a clean end.
		return fmt.Errorf("read %s: %w", part.name, r.err)
	case r.position < part.Size:
		return fault.New(fault.InvalidModel, "%s ends before the tensors that its header lists.", part.name).WithHint(copyAgain)
	}
	moved()
	return verdict
}

func checkUnchanged(r io.Reader, part part) error {
	digest := sha256.New()
	if _, err := io.CopyN(digest, r, part.HeaderBytes); err != nil {
		return err
	}
	if [sha256.Size]byte(digest.Sum(nil)) != part.Digest {
		return fault.New(fault.InvalidModel, "%s has changed since it was inspected.", part.name).WithHint("Wait until the file is complete, and try again.")
	}
	return nil
}

func (c *copier) copyTensor(r *partReader, t gguf.Stored, moved func()) error {
	if _, err := io.CopyN(io.Discard, r, t.Offset-r.position); err != nil {
		return err
	}
	target, format := c.targets[c.progress.Tensors], gguf.FormatOf(t.Type)
	for left := t.Weights(); left > 0; left -= chunkWeights {
		weights := min(left, chunkWeights)
		data := c.input[:weights/format.Weights*format.Bytes]
		if _, err := io.ReadFull(r, data); err != nil {
			return err
		}
		data, err := c.convert(data, weights, t.Type, target.Type)
		if err != nil {
			return blame(err, target)
		}
		if left <= chunkWeights {
			data = append(data, make([]byte, gguf.Padding(target.Bytes()))...)
			c.progress.Tensors++
		}
		if _, err := c.w.Write(data); err != nil {
			return writeError{fmt.Errorf("write %s: %w", t.Name, err)}
		}
		moved()
	}
	return nil
}

// convert checks a chunk, and returns it in the target's type.
func (c *copier) convert(data []byte, weights int64, from, to quant.Type) ([]byte, error) {
	switch {
	case !from.IsFloat() && gguf.FormatOf(from).ScalesAreFinite(data):
		return data, nil
	case !from.IsFloat():
		return nil, quant.ErrNotFinite
	case from == to:
		// Widening them is the fastest way to have every weight looked at.
		return data, quant.Encode(c.output[:4*weights], quant.F32, data, from)
	}
	output := c.output[:to.RowBytes(weights)]
	return output, quant.Encode(output, to, data, from)
}

func blame(err error, t gguf.Tensor) error {
	switch {
	case errors.Is(err, quant.ErrNotFinite):
		return fault.New(fault.InvalidModel, "The tensor %s holds NaN or infinite weights.", t.Name).
			WithHint("Convert the model again from sound weights, by way of BF16 if F16 overflowed.").WithCause(err)
	case errors.Is(err, quant.ErrOverflow):
		return fault.New(fault.InvalidModel, "The tensor %s holds weights too large for %s.", t.Name, t.Type).
			WithHint("Leave the quantization out, to serve the file as it is.").WithCause(err)
	}
	return fmt.Errorf("convert %s: %w", t.Name, err)
}

// writeError marks a failure of the output, after which there is no point in reading on.
type writeError struct{ error }

// partReader counts what it has read, and remembers what ended the stream: io.ReadFull drops an error that
// comes with the last bytes.
type partReader struct {
	ctx      context.Context
	stream   io.Reader
	position int64
	err      error
}

func (r *partReader) Read(data []byte) (n int, err error) {
	if r.err == nil {
		r.err = r.ctx.Err()
	}
	if r.err == nil {
		n, r.err = r.stream.Read(data)
		r.position += int64(n)
	}
	return n, r.err
}
