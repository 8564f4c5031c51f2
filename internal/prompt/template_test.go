package prompt

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/fault"
)

func TestSectionsFollowWhatTheConversationGives(t *testing.T) {
	t.Parallel()
	f := Formatter{
		MemoryTemplate: "{if persona}[{if bot_name}{bot_name}{else}?{end}{if not memory}!{end}]{end}",
		UserTemplate:   "{if not first}|{end}{message|trim}", BotTemplate: "{if first}^{end}<{message}>",
	}
	for want, c := range map[string]Conversation{
		"a< b >|{end}": {Messages: say(" a\n", " b ", "{end}")},
		"[Ada!]^<b>|c": {BotName: "Ada", Messages: say("b", "c")},
		"[?]a":         {Memory: "M", Messages: say("a")},
		"[?!]a":        {Prompt: "P", Messages: say("a")},
	} {
		got, err := f.Render(c)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestFaultySectionsAreNamed(t *testing.T) {
	t.Parallel()
	for template, cause := range map[string]string{
		"{if memory}":       "without an {end}",
		"{else}":            "{else} without an {if}",
		"{if weather}{end}": "unknown condition {if weather}",
		"{memory|upper}":    "unknown placeholder {memory|upper}",
		strings.Repeat("{if memory}", 9) + strings.Repeat("{end}", 9): "more than 8",
	} {
		err := Formatter{MemoryTemplate: template}.Validate()
		assert.True(t, fault.Is(err, fault.InvalidTemplate), template)
		assert.ErrorContains(t, err, cause)
	}
}
