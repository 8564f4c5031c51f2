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
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/tiltyard/tiltyard/internal/fault"
)

const (
	byteOrderMark = "\uFEFF"
	// sniffBytes is how much of a file's start decides its encoding.
	sniffBytes = 512
)

// decode unpacks a file and turns UTF-16 and UTF-32 into UTF-8. Other bytes pass as they are: Windows-1252
// may first show itself on the last line, so it is decoded name by name.
func decode(ctx context.Context, file io.Reader, maxBytes int64) (io.Reader, error) {
	head, file, err := sniff(file)
	if err != nil {
		return nil, err
	}
	if bytes.HasPrefix(head, []byte{0x1f, 0x8b}) {
		unpacked, err := gzip.NewReader(file)
		if err != nil {
			return nil, explainGzip(err)
		}
		if head, file, err = sniff(gzipReader{unpacked}); err != nil {
			return nil, err
		}
	}
	if kind := binaryKind(head); kind != "" {
		return nil, fault.New(fault.InvalidInput, "The file is %s, not a battle log in text.", kind).
			WithHint("Save it as CSV or JSON, plain or packed once with gzip.")
	}
	file = &guardedReader{ctx: ctx, from: file, limit: maxBytes}
	if wide := wideEncoding(head); wide != nil {
		return wide.NewDecoder().Reader(file), nil
	}
	return file, nil
}

// sniff returns the start of a file, and a reader that still has it.
func sniff(file io.Reader) ([]byte, io.Reader, error) {
	buffered := bufio.NewReader(file)
	head, err := buffered.Peek(sniffBytes)
	if errors.Is(err, io.EOF) {
		// A terminal would wait for more if it were asked again.
		return head, bytes.NewReader(head), nil
	}
	return head, buffered, err
}

func binaryKind(head []byte) string {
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
		if bytes.HasPrefix(head, []byte(magic)) {
			return kind
		}
	}
	if len(head) > 262 && string(head[257:262]) == "ustar" && head[99] == 0 {
		return "a tar archive"
	}
	return ""
}

// wideEncoding knows UTF-16 and UTF-32 by a byte-order mark, and UTF-16 also by the zeros in its ASCII.
func wideEncoding(head []byte) encoding.Encoding {
	var zeros [2]int
	for i, b := range head {
		if b == 0 {
			zeros[i%2]++
		}
	}
	switch starts := func(mark string) bool { return bytes.HasPrefix(head, []byte(mark)) }; {
	case starts("\xff\xfe\x00\x00"), starts("\x00\x00\xfe\xff"):
		return utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)
	case starts("\xff\xfe"), starts("\xfe\xff"), zeros[1] > len(head)/4:
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case zeros[0] > len(head)/4:
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return nil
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

// guardedReader stops when its context ends or it has read more than its limit, if that is not 0.
type guardedReader struct {
	ctx         context.Context
	from        io.Reader
	limit, read int64
}

func (g *guardedReader) Read(p []byte) (int, error) {
	if err := g.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := g.from.Read(p)
	if g.read += int64(n); g.limit > 0 && g.read > g.limit {
		return 0, fault.New(fault.LimitExceeded, "The file is larger than the limit of %s.", humanize.IBytes(uint64(g.limit))).
			WithHint("Split it, or leave out the conversations.")
	}
	return n, err
}
