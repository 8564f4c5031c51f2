package battlelog

import (
	"bufio"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"context"
	"errors"
	"io"

	"github.com/dustin/go-humanize"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/textfile"
)

// sniffBytes is how much of a file's start tells what kind of file it is.
const sniffBytes = 512

// openText unpacks and decodes a file. The text has LF line ends.
func openText(ctx context.Context, file io.Reader, maxBytes int64) (io.Reader, error) {
	start, file, err := sniff(file, sniffBytes)
	if err != nil {
		return nil, err
	}
	if bytes.HasPrefix(start, []byte{0x1f, 0x8b}) {
		unpacked, err := gzip.NewReader(file)
		if err != nil {
			return nil, explainGzip(err)
		}
		start, file, err = sniff(gzipReader{unpacked}, sniffBytes)
		if err != nil {
			return nil, err
		}
	}
	if kind := binaryKind(start); kind != "" {
		return nil, fault.New(fault.InvalidInput, "The file is %s, not a battle log in text.", kind).
			WithHint("Save it as CSV or JSON, plain or packed once with gzip.")
	}
	return &lfReader{from: textfile.NewReader(&limitedReader{ctx: ctx, from: file, limit: maxBytes})}, nil
}

// sniff returns the start of a file, which lasts until the next read, and a reader that still has it.
func sniff(file io.Reader, size int) ([]byte, io.Reader, error) {
	buffered := bufio.NewReaderSize(file, size)
	start, err := buffered.Peek(size)
	if errors.Is(err, io.EOF) {
		// A terminal would wait for more if it were asked again.
		return start, bytes.NewReader(start), nil
	}
	return start, buffered, err
}

func binaryKind(start []byte) string {
	for magic, kind := range map[string]string{
		"PK\x03\x04":          "a zip archive or an Excel workbook",
		"\xd0\xcf\x11\xe0":    "an Excel workbook",
		"PAR1\x15":            "a Parquet file",
		"\x28\xb5\x2f\xfd":    "packed with zstd",
		"\xfd7zXZ":            "packed with xz",
		"BZh91AY":             "packed with bzip2",
		"\x1f\x8b":            "packed twice with gzip",
		"SQLite format 3\x00": "a database",
	} {
		if bytes.HasPrefix(start, []byte(magic)) {
			return kind
		}
	}
	if len(start) > 262 && string(start[257:262]) == "ustar" && start[99] == 0 {
		return "a tar archive"
	}
	return ""
}

// gzipReader turns damage to the packing into a fault.
type gzipReader struct{ io.Reader }

func (g gzipReader) Read(p []byte) (int, error) {
	n, err := g.Reader.Read(p)
	return n, explainGzip(err)
}

func explainGzip(err error) error {
	_, corrupt := errors.AsType[flate.CorruptInputError](err)
	if corrupt || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, gzip.ErrChecksum) || errors.Is(err, gzip.ErrHeader) {
		return fault.New(fault.InvalidInput, "The gzip file is damaged or cut short.").WithCause(err)
	}
	return err
}

// limitedReader stops when its context ends or it has read more than its limit, if that is not 0.
type limitedReader struct {
	ctx         context.Context
	from        io.Reader
	limit, read int64
}

func (l *limitedReader) Read(p []byte) (int, error) {
	if err := l.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := l.from.Read(p)
	l.read += int64(n)
	if l.limit > 0 && l.read > l.limit {
		return 0, fault.New(fault.LimitExceeded, "The file is larger than the limit of %s.", humanize.IBytes(uint64(l.limit))).
			WithHint("Split it, or leave out the conversations.")
	}
	return n, err
}

// lfReader turns CRLF and CR into LF. Logs are documented to take a lone CR as a line end, and encoding/csv does not.
type lfReader struct {
	from    io.Reader
	afterCR bool
}

func (l *lfReader) Read(p []byte) (int, error) {
	n, err := l.from.Read(p)
	if !l.afterCR && bytes.IndexByte(p[:n], '\r') < 0 {
		return n, err
	}
	kept := p[:0]
	for _, b := range p[:n] {
		if b == '\r' {
			kept = append(kept, '\n')
		} else if b != '\n' || !l.afterCR {
			kept = append(kept, b)
		}
		l.afterCR = b == '\r'
	}
	return len(kept), err
}
