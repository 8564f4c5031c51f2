package chattemplate

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/prompt"
)

var vocabulary = model.Vocabulary{Controls: map[string]int32{"<s>": 1, "</s>": 2, "§end": 3, "§me": 4}, Ends: []int32{2}}

func derive(t *testing.T, source string) (prompt.Formatter, error) {
	return Derive(t.Context(), model.ChatTemplate{Source: source, Tokens: map[string]string{"bos_token": "<s>", "eos_token": "</s>"}}, vocabulary)
}

func rendered(t *testing.T, f prompt.Formatter, c prompt.Conversation) string {
	text, err := f.Render(c)
	require.NoError(t, err)
	return text
}

const (
	eachTurn = `{% for m in messages %}<{{ m.role }}>{{ m.content }}{{ eos_token }}{% endfor %}`
	cue      = `{% if add_generation_prompt %}<assistant>{% endif %}`
)

func TestDerivedTemplatesRenderAsTheOwnDoes(t *testing.T) {
	t.Parallel()
	bare := probe{turns: []string{"a", " b ", "c"}}.conversation()
	remembered := bare
	remembered.Memory = "M"
	named := prompt.Conversation{BotName: "Ada", UserName: "Sam", Memory: "M", Prompt: "P", Messages: bare.Messages[1:]}
	const intro = "You are Ada. You are talking to Sam. M\n\nP"

	for name, c := range map[string]struct {
		source, bare, remembered, named string
		stops                           []string
	}{
		"a default system message": {
			`{% if messages[0].role != "system" %}<system>Be {nice}.</s>{% endif %}` + eachTurn + cue,
			"<system>Be {nice}.</s><user>a</s><assistant> b </s><user>c</s><assistant>",
			"<system>M</s><user>a</s><assistant> b </s><user>c</s><assistant>",
			"<system>" + intro + "</s><assistant>Ada:  b </s><user>Sam: c</s><assistant>Ada:", nil,
		},
		"no system role, and trimmed messages": {
			`{{ bos_token }}{% for m in messages %}{% if m.role == "system" %}{{ raise_exception("no") }}{% endif %}` +
				`<{{ m.role }}>{{ m.content | trim }}</s>{% endfor %}` + cue,
			"<s><user>a</s><assistant>b</s><user>c</s><assistant>",
			"<s><user>M\n\na</s><assistant>b</s><user>c</s><assistant>",
			"<s><user>" + intro + "\n\n</s><assistant>Ada: b</s><user>Sam: c</s><assistant>Ada:", nil,
		},
		"plain words, saved on Windows": {
			"{% for m in messages %}\r\n{{ m.role | upper }}: {{ m.content }}\r\n{% endfor %}\r\nASSISTANT:\r\n",
			"USER: a\nASSISTANT:  b \nUSER: c\nASSISTANT:",
			"SYSTEM: M\nUSER: a\nASSISTANT:  b \nUSER: c\nASSISTANT:",
			"SYSTEM: " + intro + "\nASSISTANT: Ada:  b \nUSER: Sam: c\nASSISTANT: Ada:", []string{"\nUSER:"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			f, err := derive(t, c.source)
			require.NoError(t, err)
			assert.Equal(t, c.bare, rendered(t, f, bare))
			assert.Equal(t, c.remembered, rendered(t, f, remembered))
			assert.Equal(t, c.named, rendered(t, f, named))
			assert.ElementsMatch(t, c.stops, f.TurnStops(vocabulary))
			assert.Empty(t, f.Warnings(vocabulary, f.TurnStops(vocabulary)))
		})
	}
}

func TestThinkingIsOff(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]string{
		eachTurn + cue + `{% if enable_thinking is false %}<think></think>{% endif %}`:     "<assistant><think></think>",
		eachTurn + `{% if add_generation_prompt %}<assistant><think>{{ "\n" }}{% endif %}`: "<assistant><think>\n\n</think>\n\n",
	} {
		f, err := derive(t, source)
		require.NoError(t, err)
		assert.Equal(t, "<user>a</s>"+want, rendered(t, f, probe{turns: []string{"a"}}.conversation()))
	}
}

func TestNoControlTokenIsSplitBetweenTemplates(t *testing.T) {
	t.Parallel()
	f, err := derive(t, `{% for m in messages %}{{ "§me" if m.role == "assistant" else "#" }}{{ m.content }}{% endfor %}{{ "§me" if add_generation_prompt else "§end" }}`)
	require.NoError(t, err)
	assert.True(t, strings.HasPrefix(f.BotTemplate, "§me"), f.BotTemplate)
	assert.True(t, strings.HasPrefix(f.ResponseTemplate, "§me"), f.ResponseTemplate)
}

func TestWhatCannotBeExpressedSaysWhy(t *testing.T) {
	t.Parallel()
	for source, reason := range map[string]string{
		`{% for m in messages %}`:                                               "fails on a plain conversation",
		`{{ messages[-1].content }}`:                                            "each message once",
		`{% for m in messages %}{{ m.content | upper }}{% endfor %}`:            "each message once",
		`{% for m in messages %}[{{ loop.index }}] {{ m.content }}{% endfor %}`: "depends on the message or on its place",
		strings.Repeat("x", 9000) + eachTurn:                                    "longer than the 8 KiB",
	} {
		_, err := derive(t, source)
		_, is := errors.AsType[*InexpressibleError](err)
		assert.True(t, is, err)
		assert.ErrorContains(t, err, reason)
	}
}

func TestATemplateThatPassesABoundIsRefused(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ source, cause string }{
		"a loop without end":  {`{% set r = range(999) %}{% for a in r %}{% for b in r %}{% for c in r %}{% for d in r %}{% endfor %}{% endfor %}{% endfor %}{% endfor %}`, "runs for more than"},
		"a text that doubles": {`{% set n = namespace(s="x") %}{% for i in range(60) %}{% set n.s = n.s ~ n.s %}{% endfor %}`, "memory"},
		"a huge text at once": {`{{ "x" * 5000000000 }}`, "memory"},
		"a long output":       {`{{ "x" * 100000 }}`, "KiB of text"},
		"a macro without end": {`{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}`, "calls itself"},
		"a long source":       {strings.Repeat(" ", maxSourceBytes+1), "more than 256 KiB"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := derive(t, c.source)
			assert.True(t, fault.Is(err, fault.InvalidTemplate), err)
			assert.ErrorContains(t, err, c.cause)
		})
	}
}
