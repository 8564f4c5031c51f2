package textfile

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"
)

// This file exists because the manual of the first release names three forms that unicode.BOMOverride does not
// read. The libraries that do read them guess by statistics, and misread short files. Add no other form.

// releasedDecoder returns the decoder for UTF-32 with a byte order mark or for UTF-16 without one, or else nil.
// It takes only a file in which unicode.BOMOverride would find a NUL at the start, which no text has.
func releasedDecoder(start []byte) transform.Transformer {
	switch {
	case bytes.HasPrefix(start, []byte("\xff\xfe\x00\x00")), bytes.HasPrefix(start, []byte("\x00\x00\xfe\xff")):
		return utf32.UTF32(utf32.BigEndian, utf32.UseBOM).NewDecoder()
	case len(start) >= 2 && start[0] == 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder()
	case len(start) >= 2 && start[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder()
	}
	return nil
}

// Windows1252 decodes a name in a battle log that is not UTF-8, and reports whether every byte had a meaning.
func Windows1252(name string) (decoded string, ok bool) {
	decoded, _ = charmap.Windows1252.NewDecoder().String(name) // It never fails.
	return decoded, !strings.ContainsRune(decoded, utf8.RuneError)
}
