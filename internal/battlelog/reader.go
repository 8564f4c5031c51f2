package battlelog

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/rating"
	"github.com/tiltyard/tiltyard/internal/textfile"
)

// Limits on a log.
const (
	DefaultMaxLineBytes = 16 << 20
	DefaultMaxModels    = 100_000
	MaxNameBytes        = 256
)

// formatBytes is how much of a text's start tells JSON from a table.
const formatBytes = 64 << 10

// ErrLineTooLong is the cause of the fault for a record over Options.MaxLineBytes, so that a caller can say
// how to raise the limit.
var ErrLineTooLong = textfile.ErrTooLong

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
	// Unpaired counts the skipped rows that have no rating or no other model.
	Unpaired int
	// NotBlind counts the skipped battles whose voter saw the models' names.
	NotBlind int
	// Mirrored counts the skipped Open WebUI rows that tell an earlier battle from its other side.
	Mirrored int
	// Warnings are sentences about the names and the skipped rows, safe to show on a terminal.
	Warnings []string
	// SHA256 is the hash, in hex, of the bytes as they came. It is set with Options.Hash, after io.EOF.
	SHA256 string
}

// Skipped counts all that was left out.
func (s Summary) Skipped() int { return s.SelfBattles + s.Unpaired + s.NotBlind + s.Mirrored }

// recordReader is one syntax of file.
type recordReader interface {
	// read passes the battles of the next record, if it has any, to the Reader's add. It ends with io.EOF.
	read() error
}

// Reader reads the battles of one log, whose format it tells from the content. Whatever is wrong with the file
// is a fault that names the line; an error of the underlying reader is wrapped. It is not safe for concurrent use.
type Reader struct {
	opts    Options
	records recordReader
	names   *names
	hash    hash.Hash
	summary Summary
	// winners holds the outcome that each spelling is a word for, or nothing.
	winners map[string]rating.Outcome

	mirrors mirrors
	// thumbs counts the Open WebUI rows that rate a reply with no sibling.
	thumbs int
	// turnUnknown is set once an Open WebUI row has not said which turn of a chat it rates.
	turnUnknown bool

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
	r := &Reader{opts: opts, names: newNames(cmp.Or(opts.MaxModels, DefaultMaxModels)), winners: map[string]rating.Outcome{}, mirrors: mirrors{}}
	if opts.Hash {
		r.hash = sha256.New()
		file = io.TeeReader(file, r.hash)
	}
	records, err := r.open(ctx, file)
	if err != nil {
		return nil, withContext(err)
	}
	r.records = records
	return r, nil
}

func (r *Reader) open(ctx context.Context, file io.Reader) (recordReader, error) {
	text, err := openText(ctx, file, r.opts.MaxBytes)
	if err != nil {
		return nil, err
	}
	start, text, err := sniff(text, formatBytes)
	if err != nil {
		return nil, err
	}
	limit := cmp.Or(r.opts.MaxLineBytes, DefaultMaxLineBytes)
	switch {
	case len(start) < formatBytes && len(bytes.TrimSpace(start)) == 0:
		return nil, fault.New(fault.InvalidInput, "The file is empty.")
	case textfile.StartsObjects(start):
		return &jsonReader{log: r, objects: textfile.NewObjects(text, limit), keys: map[string]field{}}, nil
	}
	return newTableReader(r, text, limit)
}

// withContext says where an error of the underlying reader happened. A fault keeps its text.
func withContext(err error) error {
	if fault.As(err) != nil {
		return err
	}
	return fmt.Errorf("read the battle log: %w", err)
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
		err := r.records.read()
		if errors.Is(err, io.EOF) {
			r.err = r.finish()
		} else if err != nil {
			r.err = withContext(err)
		}
	}
	if r.err != nil {
		return nil, r.err
	}
	r.taken++
	r.summary.Battles++
	return &r.queue[r.taken-1], nil
}

func (r *Reader) finish() error {
	if r.hash != nil {
		r.summary.SHA256 = hex.EncodeToString(r.hash.Sum(nil))
	}
	if r.summary.Battles > 0 {
		return io.EOF
	}
	problem := "The file holds no battles."
	if r.summary.SelfBattles+r.summary.Unpaired > 0 {
		problem = "The file holds no battle between two different models."
	}
	return fault.New(fault.InvalidInput, "%s", strings.Join(append([]string{problem}, r.skipWarnings()...), " "))
}

// Summary describes the log as far as it has been read.
func (r *Reader) Summary() Summary {
	s := r.summary
	s.Warnings = append(r.names.warnings(), r.skipWarnings()...)
	return s
}

func (r *Reader) skipWarnings() (warnings []string) {
	if n := r.summary.NotBlind; n > 0 {
		warnings = append(warnings, fmt.Sprintf("Skipped %s whose voter saw the models' names (anony is false).", english.Plural(n, "battle", "")))
	}
	if r.thumbs > 0 {
		warnings = append(warnings, fmt.Sprintf("%s one reply with no sibling to compare it with: only arena and side-by-side chats give battles.",
			english.Plural(r.thumbs, "Open WebUI row rates", "Open WebUI rows rate")))
	}
	if r.turnUnknown && r.summary.Mirrored > 0 {
		warnings = append(warnings, "These Open WebUI rows do not say which turn they rate, so any two of one user that mirror each other "+
			"count as one battle. The JSON export is exact.")
	}
	return warnings
}
