package textfile_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/tiltyard/tiltyard/internal/textfile"
)

func TestEveryEncodingGivesTheSameText(t *testing.T) {
	t.Parallel()
	for _, e := range []encoding.Encoding{
		unicode.UTF8, unicode.UTF8BOM,
		unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
		unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
		utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), utf32.UTF32(utf32.BigEndian, utf32.UseBOM),
	} {
		for _, want := range []string{"a", "Zoë\u00a0語\n😀\n"} {
			data, err := e.NewEncoder().Bytes([]byte(want))
			require.NoError(t, err)
			assert.Equal(t, want, string(textfile.Bytes(data)), e)
			streamed, err := io.ReadAll(textfile.NewReader(iotest.OneByteReader(strings.NewReader(string(data)))))
			require.NoError(t, err)
			assert.Equal(t, want, string(streamed), e)
		}
	}
}

func TestTextHasPlainLineEndsOrNamesTheBadLine(t *testing.T) {
	t.Parallel()
	text, err := textfile.Text([]byte("a\r\nb\rc\r\r\nd\n"))
	require.NoError(t, err)
	assert.Equal(t, "a\nb\nc\nd\n", text)
	for _, file := range []string{"\r\ncaf\xe9", "\ufeff\ncaf\xe9", "ab\nc\x00"} {
		_, err := textfile.Text([]byte(file))
		require.EqualError(t, err, "Line 2 is not UTF-8 text. Save the file as UTF-8.")
	}
}

func objects(text io.Reader, limit int) (found []string, err error) {
	for reader := textfile.NewObjects(text, limit); ; {
		object, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return found, nil
		}
		if err != nil {
			return found, err
		}
		found = append(found, fmt.Sprint(object.Line, object.JSON))
	}
}

func TestObjectsAreFoundWhereverAReadEnds(t *testing.T) {
	t.Parallel()
	const text = "// note {\n[{\"a\":\"}\\\"\\\\\"},,\n# more\n{\"b\":\n[NaN]},]\ufeff{}\n{\"c\":-Infinity}"
	want := []string{`2{"a":"}\"\\"}`, "4{\"b\":\n[NaN]}", "5{}", `6{"c":-Infinity}`}
	require.True(t, textfile.StartsObjects([]byte(text)))
	for cut := range len(text) {
		found, err := objects(io.MultiReader(strings.NewReader(text[:cut]), iotest.OneByteReader(strings.NewReader(text[cut:]))), 100)
		require.NoError(t, err, cut)
		require.Equal(t, want, found, cut)
	}
}

func TestBrokenObjectsNameTheirLine(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"{}\n{\n'a': 1}":  "Line 3 is not valid JSON",
		"{}\n{\"a\": \"b": "Line 2 is not valid JSON: unexpected end",
		"{}\n{\"a\": 1,":  "Line 2 is not valid JSON",
		"{}\n{":           "Line 2 is not valid JSON",
		"{}\noops\n{}":    `Line 2 has "oops" where`,
		"\n[{},":          "Line 2 starts an array that is never closed",
		"{\"a\": NaNa}":   "Line 1 is not valid JSON",
		"{\"a\": \"b\n{}": "Line 1 is not valid JSON",

		`{"a":` + strings.Repeat("[", 1<<19):  "exceeded max depth",
		`{"a":"` + strings.Repeat("x", 1<<20): "longer than the limit of 1.0 MiB",
	} {
		_, err := objects(strings.NewReader(text), 1<<20)
		require.ErrorContains(t, err, want)
	}
}

func TestAFailedReadIsNeverTakenForTheEnd(t *testing.T) {
	t.Parallel()
	broken := errors.New("broken")
	for _, start := range []string{"", "{}", "{}\n{}\n", `{"a": "b`} {
		_, err := objects(textfile.NewReader(io.MultiReader(strings.NewReader(start), iotest.ErrReader(broken))), 100)
		require.ErrorIs(t, err, broken)
	}
}
