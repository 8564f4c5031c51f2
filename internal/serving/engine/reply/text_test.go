package reply

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

// feed adds pieces until a stop word ends the text. A piece that begins with "<|" is a control token.
func feed(stops, pieces []string) (text, streamed string, stopped bool) {
	t := New(stops)
	for _, piece := range pieces {
		stopped = t.Add([]byte(piece), strings.HasPrefix(piece, "<|"))
		streamed += t.Take()
		if stopped {
			break
		}
	}
	return t.String(), streamed, stopped
}

func TestText(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		stops, pieces  []string
		text, streamed string
		stopped        bool
	}{
		"stop inside a token":         {[]string{"\n"}, []string{"Hi", "!\nYou"}, "Hi!", "Hi!", true},
		"stop across tokens":          {[]string{"You:"}, []string{"a Y", "o", "u: b"}, "a ", "a ", true},
		"the earliest stop wins":      {[]string{"c", "bcd"}, []string{"abcd"}, "a", "a", true},
		"no stop before any text":     {[]string{"\n"}, []string{" \n", "\n\nRose", "s\nare"}, "Roses", "Roses", true},
		"no stop across the start":    {[]string{"\nYou:"}, []string{" ", "\nY", "ou", ": hi", "\nYou:"}, " hi", " hi", true},
		"no control stop at first":    {[]string{"<|x|>"}, []string{"<|x|>", "a", "<|x|>"}, "a", "a", true},
		"a false start is released":   {[]string{"You:"}, []string{"Yo", "ga"}, "Yoga", "Yoga", false},
		"an open start is held":       {[]string{"You:"}, []string{"a Yo"}, "a Yo", "a ", false},
		"control tokens are hidden":   {nil, []string{"a", "<|x|>", "b"}, "ab", "ab", false},
		"a control token as a stop":   {[]string{"<|x|>"}, []string{"a", "<|y|>", "b", "<|x|>"}, "ab", "ab", true},
		"a stop round a control":      {[]string{"\n<|x|>user"}, []string{"a\n", "<|x|>", "us", "er"}, "a", "a", true},
		"no stop inside a control":    {[]string{"|"}, []string{"a", "<|x|>", "b"}, "ab", "ab", false},
		"a stop parted by a control":  {[]string{"ab"}, []string{"-a", "<|x|>", "b"}, "-", "-", true},
		"a character across tokens":   {nil, []string{"\xf0\x9f", "\x99", "\x82!"}, "🙂!", "🙂!", false},
		"a stop across its own bytes": {[]string{"é"}, []string{"caf\xc3", "\xa9s"}, "caf", "caf", true},
		"an incomplete end":           {nil, []string{"a\xf0\x9f"}, "a", "a", false},
		"invalid bytes":               {nil, []string{"\xffa\xf0\x9f", "b\x80"}, "�a�b�", "�a�b�", false},
	} {
		text, streamed, stopped := feed(c.stops, c.pieces)
		assert.Equal(t, []any{c.text, c.streamed, c.stopped}, []any{text, streamed, stopped}, name)
	}
}

func TestAnyTokensGiveCleanText(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		stops := rapid.SliceOfN(rapid.SampledFrom([]string{"ab", "bab", "é", "a€", "<|x|>b", "a<|x|>"}), 0, 3).Draw(t, "stops")
		alphabet := []string{"a", "b", "ba", "\xc3", "\xa9", "\xe2", "\x82", "\xac", "\xff", "<|x|>"}
		pieces := append(rapid.SliceOf(rapid.SampledFrom(alphabet)).Draw(t, "pieces"), ".")

		text, streamed, stopped := feed(stops, pieces)

		whole, err := unicode.UTF8.NewDecoder().String(strings.ReplaceAll(strings.Join(pieces, ""), "<|x|>", ""))
		require.NoError(t, err)
		require.Contains(t, whole, text)
		require.NotEmpty(t, text)
		require.True(t, stopped || strings.HasSuffix(whole, text))
		if opened, _, stopped := feed(stops, append([]string{"-"}, pieces...)); assert.True(t, strings.HasPrefix("-"+whole, opened)) {
			require.True(t, stopped || opened == "-"+whole)
		}
		require.Equal(t, text, streamed)
		for _, stop := range stops {
			require.NotContains(t, text, stop)
		}
	})
}
