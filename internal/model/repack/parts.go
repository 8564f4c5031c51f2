package repack

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/convert"
	"github.com/tiltyard/tiltyard/internal/model/folder"
	"github.com/tiltyard/tiltyard/internal/model/gguf"
	"github.com/tiltyard/tiltyard/internal/recovery"
)

const (
	parallelPeeks = 8
	// firstPeek holds the whole header of a later part, or of a model with a small vocabulary. Each further
	// peek takes as much again as all before it, up to maxPeek.
	firstPeek = 256 << 10
	maxPeek   = 4 << 20
)

const copyAgain = "Copy or upload the file again."

// readParts reads the headers. The first holds the vocabulary, and the others little but their tensors' names.
func readParts(ctx context.Context, source model.Source, files []model.File, limits convert.Limits) ([]part, error) {
	limits = limits.OrDefaults()
	if len(files) > limits.Shards {
		return nil, fault.New(fault.LimitExceeded, "The weights are in %d files, and the limit is %d (--max-shards).", len(files), limits.Shards).
			WithHint("Join them with llama-gguf-split --merge.")
	}
	parts := make([]part, len(files))
	var laterBytes atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelPeeks)
	for i, file := range files {
		group.Go(recovery.Wrap(func() error {
			limit := limits.HeaderBytes - laterBytes.Load()
			if i == 0 {
				limit = limits.FileBytes
			}
			header, err := readHeader(ctx, source, file, limit)
			switch {
			case errors.Is(err, gguf.ErrTooLarge) && i == 0:
				return tooLarge("The header of "+file.Name+" is", limits.FileBytes, "--max-model-file")
			case errors.Is(err, gguf.ErrTooLarge):
				return tooLarge("The headers of the later parts together are", limits.HeaderBytes, "--max-model-header")
			case err != nil:
				return err
			case i > 0:
				laterBytes.Add(header.HeaderBytes)
			}
			parts[i] = part{file.Name, header}
			return nil
		}))
	}
	return parts, group.Wait()
}

func tooLarge(subject string, limit int64, flag string) error {
	return fault.New(fault.LimitExceeded, "%s larger than the limit of %s (%s).", subject, humanize.IBytes(uint64(limit)), flag).WithHint(convertAgain)
}

func readHeader(ctx context.Context, source model.Source, file model.File, limit int64) (*gguf.File, error) {
	r := &peekReader{ctx: ctx, source: source, name: file.Name}
	header, err := gguf.Read(r, limit)
	malformed, isMalformed := errors.AsType[*gguf.FormatError](err)
	switch {
	case err != nil && r.err != nil:
		return nil, fmt.Errorf("read the header of %s: %w", file.Name, r.err)
	case isMalformed:
		return nil, fault.New(fault.InvalidModel, "%s cannot be read: %s.", file.Name, malformed).WithHint("Copy it again, or convert the model again with a current llama.cpp.")
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, fault.New(fault.InvalidModel, "%s is damaged: it ends within its header.", file.Name).WithHint(copyAgain)
	case err != nil:
		return nil, fmt.Errorf("read the header of %s: %w", file.Name, err)
	case file.Size >= 0 && file.Size < header.Size:
		return nil, fault.New(fault.InvalidModel, "%s is damaged: it has %s bytes where its header lists %s.", file.Name, humanize.Comma(file.Size), humanize.Comma(header.Size)).
			WithHint(copyAgain)
	}
	return header, nil
}

// peekReader reads the start of a file through peeks, so that no download begins.
type peekReader struct {
	ctx    context.Context
	source model.Source
	name   string

	unread []byte
	offset int64
	ended  bool
	// err is the source's failure, which says nothing about the model's format.
	err error
}

func (r *peekReader) Read(p []byte) (int, error) {
	if len(r.unread) == 0 && !r.ended {
		r.peek()
	}
	if r.err != nil {
		return 0, r.err
	}
	if len(r.unread) == 0 {
		return 0, io.EOF
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

func (r *peekReader) peek() {
	length := min(max(r.offset, firstPeek), maxPeek)
	r.unread, r.err = r.source.Peek(r.ctx, r.name, r.offset, length)
	if r.err == nil && r.offset == 0 {
		r.err = folder.CheckNotPointer(r.name, r.unread)
	}
	r.offset += int64(len(r.unread))
	r.ended = int64(len(r.unread)) < length
}

// joinParts checks that the files are all the parts of one model, and gathers their tensors.
func (p *Plan) joinParts() error {
	p.tensors = map[string]gguf.Tensor{}
	for i, part := range p.parts {
		number, _ := part.Metadata["split.no"].(uint16)
		count, _ := part.Metadata["split.count"].(uint16)
		if int(number) != i || int(max(count, 1)) != len(p.parts) {
			return fault.New(fault.InvalidModel, "%s is part %d of %d by its header, but part %d of %d by its name.", part.name, number+1, max(count, 1), i+1, len(p.parts)).
				WithHint("Keep all the parts, under the names that llama-gguf-split gave them.")
		}
		for _, t := range part.Tensors {
			if _, repeated := p.tensors[t.Name]; repeated {
				return invalid("The model has the tensor %q twice.", t.Name)
			}
			p.tensors[t.Name] = t.Tensor
		}
		if len(p.tensors) > gguf.MaxTensors {
			return fault.New(fault.LimitExceeded, "The model has more than %d tensors.", gguf.MaxTensors)
		}
	}
	for _, part := range p.parts {
		if stated, given := part.Metadata["split.tensors.count"].(int32); given && int(stated) != len(p.tensors) {
			return fault.New(fault.InvalidModel, "%s belongs to a model of %d tensors, but the parts have %d.", part.name, stated, len(p.tensors)).
				WithHint("Take all the parts from one split.")
		}
	}
	return nil
}
