package battlelog

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"strings"

	"github.com/tiltyard/tiltyard/internal/fault"
)

// Limits on a log.
const (
	DefaultMaxLineBytes = 16 << 20
	DefaultMaxModels    = 100_000
	MaxNameBytes        = 256
)

// Options are the settings of a Reader. The zero value is ready to use.
type Options struct {
	// MaxLineBytes limits one line, CSV row or JSON object, and so the reader's memory; 0 means
	// DefaultMaxLineBytes. Records that hold long conversations may need more.
	MaxLineBytes int
	// MaxModels limits the number of different names; 0 means DefaultMaxModels.
	MaxModels int
	// MaxBytes limits the size of the file once it is unpacked; 0 means no limit. Set it for uploads.
	MaxBytes int64
	// Hash asks for Summary.SHA256.
	Hash bool
	// Lengths asks for each battle's reply lengths.
	Lengths bool
}

// Summary describes what a Reader has read.
type Summary struct {
	Source  Source
	Battles int
	// SelfBattles counts the skipped battles of a model against itself.
	SelfBattles int
	// Unpaired counts the skipped Open WebUI rows that have no rating or no other model.
	Unpaired int
	// Mirrored counts the skipped Open WebUI rows that tell an earlier battle from its other side.
	Mirrored int
	// Warnings are sentences about the names, safe to show on a terminal.
	Warnings []string
	// SHA256 is the hash, in hex, of the bytes as they came. It is set with Options.Hash, after io.EOF.
	SHA256 string
}

// recordReader is one syntax of file.
type recordReader interface {
	// read passes the battles of the next record, if it has any, to the Reader's add. It ends with io.EOF.
	read() error
}

// Reader reads the battles of one log, whose format it tells from the content. Whatever is wrong with the file
// is a fault that names the line; an error of the underlying reader is returned as it is.
type Reader struct {
	opts    Options
	records recordReader
	names   *names
	hash    hash.Hash
	summary Summary
	// queue holds the battles of the last record, of which taken have been returned.
	queue []entry
	taken int
	err   error
}

// NewReader reads as far as it needs to know the format. The context ends this and all later reading.
func NewReader(ctx context.Context, file io.Reader, opts Options) (*Reader, error) {
	if opts.MaxLineBytes < 0 || opts.MaxModels < 0 || opts.MaxBytes < 0 {
		return nil, fault.New(fault.OutOfRange, "A limit on a battle log cannot be negative.")
	}
	r := &Reader{opts: opts, names: newNames(cmp.Or(opts.MaxModels, DefaultMaxModels))}
	if opts.Hash {
		r.hash = sha256.New()
		file = io.TeeReader(file, r.hash)
	}
	text, err := decode(ctx, file, opts.MaxBytes)
	if err != nil {
		return nil, err
	}
	in := newInput(text, cmp.Or(opts.MaxLineBytes, DefaultMaxLineBytes))
	if r.records, err = r.detect(in); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *Reader) detect(in *input) (recordReader, error) {
	isJSON, err := startsJSON(in)
	if err != nil {
		return nil, err
	}
	if isJSON {
		return &jsonReader{log: r, in: in, keys: map[string]field{}, mirrors: mirrors{}}, nil
	}
	return newTableReader(r, in)
}

// Next returns the next battle, or io.EOF after the last. A log without any is a fault. Errors are final.
func (r *Reader) Next() (Battle, error) {
	e, err := r.next()
	if err != nil {
		return Battle{}, err
	}
	return Battle{
		Line: e.line, A: r.names.list[e.a], B: r.names.list[e.b], Outcome: e.outcome, Voter: strings.Clone(e.voter),
		LengthA: e.lengthA, LengthB: e.lengthB,
	}, nil
}

func (r *Reader) next() (*entry, error) {
	for r.err == nil && r.taken == len(r.queue) {
		r.queue, r.taken = r.queue[:0], 0
		if r.err = r.records.read(); r.err != nil && errors.Is(r.err, io.EOF) {
			r.err = r.finish()
		}
	}
	if r.err != nil {
		return nil, r.err
	}
	r.taken++
	r.summary.Battles++
	return &r.queue[r.taken-1], nil
}

func (r *Reader) add(e entry) {
	if e.a == e.b {
		r.summary.SelfBattles++
		return
	}
	r.queue = append(r.queue, e)
}

func (r *Reader) finish() error {
	if r.hash != nil {
		r.summary.SHA256 = hex.EncodeToString(r.hash.Sum(nil))
	}
	switch s := r.summary; {
	case s.Battles > 0:
		return io.EOF
	case s.SelfBattles+s.Unpaired > 0:
		return fault.New(fault.InvalidInput, "The file holds no battle between two different models.")
	default:
		return fault.New(fault.InvalidInput, "The file holds no battles.")
	}
}

// Summary describes the log as far as it has been read.
func (r *Reader) Summary() Summary {
	s := r.summary
	s.Warnings = r.names.warnings()
	return s
}
