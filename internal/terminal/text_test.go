package terminal

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyWhatATerminalActsOnIsEscaped(t *testing.T) {
	t.Parallel()
	const plain = "Zoë 你好 👩\u200d🚀 <b>"
	assert.Equal(t, plain, Line(plain))
	assert.Equal(t, `\u001b[2J\u000d\u000a\u007f\u009b\u202e`+"\ufffd", Line("\x1b[2J\r\n\x7f\u009b\u202e\x9b"))
	assert.Equal(t, "a\tb\\u000d\n  c", Indented("a\tb\r\nc", 2))
}

func TestJSONKeepsItsValue(t *testing.T) {
	t.Parallel()
	const value = "a\n\x1b\x7f\u009b\u202e"
	var printed strings.Builder
	require.NoError(t, JSON(&printed, value))
	assert.Equal(t, `"a\n\u001b\u007f\u009b\u202e"`+"\n", printed.String())
	var back string
	require.NoError(t, json.Unmarshal([]byte(printed.String()), &back))
	assert.Equal(t, value, back)
}
