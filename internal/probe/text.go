package probe

import (
	"bytes"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"github.com/tiltyard/tiltyard/internal/fault"
)

// readText returns a file as UTF-8 with LF line ends. JSON strings hold no raw CR, so none is harmed.
func readText(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxFileBytes+1))
	if err != nil {
		return nil, fmt.Errorf("read conversations: %w", err)
	}
	if len(data) > MaxFileBytes {
		return nil, fault.New(fault.LimitExceeded, "The file is larger than %d MiB.", MaxFileBytes>>20).WithHint("Use fewer or shorter conversations.")
	}
	if order, wide := utf16Order(data); wide {
		if data, err = unicode.UTF16(order, unicode.UseBOM).NewDecoder().Bytes(data); err != nil {
			return nil, fmt.Errorf("decode UTF-16: %w", err)
		}
	}
	data = bytes.ReplaceAll(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	number := 0
	for line := range bytes.Lines(data) {
		number++
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, onLine(number, invalid("The text is neither UTF-8 nor UTF-16.").WithHint("Save the file as UTF-8, uncompressed."))
		}
	}
	return data, nil
}

// utf16Order goes by the byte order mark or, since JSON begins with ASCII, by a zero byte.
func utf16Order(data []byte) (order unicode.Endianness, wide bool) {
	if len(data) < 2 {
		return order, false
	}
	if data[0] == 0 || (data[0] == 0xFE && data[1] == 0xFF) {
		return unicode.BigEndian, true
	}
	return unicode.LittleEndian, data[1] == 0 || (data[0] == 0xFF && data[1] == 0xFE)
}
