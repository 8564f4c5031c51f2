package limit

import (
	"encoding/json"
	"io"
	"net/netip"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"

	"github.com/tiltyard/tiltyard/internal/fault"
)

var small = Shape{Depth: 3, Fields: 10, Aliases: 2, Tokens: 60, Filter: 5}

func checkAll(text string, variables map[string]any) error {
	if _, err := small.CheckText(text); err != nil {
		return err
	}
	doc, err := parser.ParseQuery(&ast.Source{Input: text})
	if err != nil {
		return fault.New(fault.InvalidInput, "%v", err)
	}
	inputs, err := small.CheckDocument(doc)
	if err != nil {
		return err
	}
	return small.CheckVariables(inputs, variables)
}

func TestEachLimitOfAShapeIsExact(t *testing.T) {
	for _, c := range []struct{ within, past, setting string }{
		{"{ a { b { c } } }", "{ a { b { c { d } } } }", "--max-depth"},
		{"{ a { ...f } } fragment f on T { b { c } }", "{ a { a { ...f } } } fragment f on T { b { c } }", "--max-depth"},
		{"{ a(x: [[[1]]]) }", "{ a(x: [[[[1]]]]) }", "--max-depth"},
		{"{ ...f ...f } fragment f on T { a b c d }", "{ ...f ...f e } fragment f on T { a b c d }", "--max-fields"},
		{"{ a } fragment unused on T { a b c d e f g h i }", "{ a } fragment unused on T { a b c d e f g h i j }", "--max-fields"},
		{"{ ...f ...f } fragment f on T { x: a }", "{ ...f ...f y: a } fragment f on T { x: a }", "--max-aliases"},
		{"{ a(x: [" + strings.Repeat("1 ", 51) + "]) }", "{ a(x: [" + strings.Repeat("1 ", 52) + "]) }", "--max-tokens"},
		{"{ a(where: {or: [$v]}) }", "{ a(where: {or: [$v, $v]}) }", "--max-filter"},
	} {
		variables := map[string]any{"v": []any{1, 2}}
		require.NoError(t, checkAll(c.within, variables), c.within)
		require.ErrorContains(t, checkAll(c.past, variables), c.setting, c.past)
	}
	list := make([]any, 29)
	require.NoError(t, checkAll("{ a(x: [$v, $v]) }", map[string]any{"v": list}))
	require.ErrorContains(t, checkAll("{ a(x: [$v, $v, $v]) }", map[string]any{"v": list}), "--max-tokens")
	require.ErrorContains(t, checkAll("query($v: T = ["+strings.Repeat("1 ", 20)+"]) { a(x: [$v, $v]) }", nil), "--max-tokens")
	assert.NoError(t, checkAll("{ ...f } fragment f on T { ...f ...unknown }", nil), "the validator names these")
}

func FuzzShape(f *testing.F) {
	for _, seed := range []string{"{ a(where: {or: [$v]}) @b(c: 1) { ... on T { x: d } ...f } } fragment f on T { ...f }", `{"a": ["\\\"[", {"b": [1, 2]}]}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, internal := fault.Split(checkAll(text, map[string]any{"v": []any{1}}))
		require.NoError(t, internal)

		var value any
		if small.CheckJSON([]byte(text)) == nil && json.Unmarshal([]byte(text), &value) == nil {
			require.LessOrEqual(t, valuesIn(value, 1000), small.Tokens+1)
		}
	})
}

func TestLargeBodiesCountAgainstTheirCallerAndAll(t *testing.T) {
	const size = 4 * smallBody
	bodies := &Bodies{Largest: size, Memory: 4 * (size - smallBody)}
	read := func(caller byte, r io.Reader) (func(), error) {
		_, release, err := bodies.Read(WithAddress(t.Context(), netip.AddrFrom4([4]byte{192, 0, 2, caller})), r)
		if err != nil {
			release()
		}
		return release, err
	}
	body := func(n int) io.Reader { return strings.NewReader(strings.Repeat(" ", n)) }

	_, err := read(0, body(size+1))
	require.ErrorContains(t, err, "--max-body)")
	_, err = read(0, io.MultiReader(body(size-1), iotest.ErrReader(io.ErrUnexpectedEOF)))
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)

	var releases []func()
	for caller := range byte(4) {
		release, err := read(caller, body(size))
		require.NoError(t, err)
		releases = append(releases, release)
		_, err = read(caller, body(size))
		assert.True(t, fault.Is(err, fault.Overloaded))
	}
	_, err = read(9, body(smallBody+1))
	assert.True(t, fault.Is(err, fault.Overloaded))
	_, err = read(9, body(smallBody))
	require.NoError(t, err)
	for _, release := range releases {
		release()
	}
	assert.Empty(t, bodies.held.open)
}
