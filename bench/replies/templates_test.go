//go:build bench

package replies_test

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/prompt/chattemplate"
)

// None of these is among the conversations that templates are derived from.
var bare = [][]string{
	{"hi"},
	{"Write a poem.", "Roses are red,\nviolets are blue.", "Another, in français: 1 < 2 & \"so\" on"},
	{"One", "Two", "Three", "Four", "Five"},
}

const system = "You are a baker."

func conversationOf(turns []string, memory string) (c prompt.Conversation, messages []map[string]string) {
	if c.Memory = memory; memory != "" {
		messages = append(messages, map[string]string{"role": "system", "content": memory})
	}
	for i, text := range turns {
		c.Messages = append(c.Messages, prompt.Message{Sender: []prompt.Sender{prompt.User, prompt.Bot}[i%2], Text: text})
		messages = append(messages, map[string]string{"role": []string{"user", "assistant"}[i%2], "content": text})
	}
	return c, messages
}

// python runs a script of this folder on a job, and decodes what it prints.
func python(t *testing.T, script string, job, result any) {
	input, err := json.Marshal(job)
	require.NoError(t, err)
	command := exec.Command(os.Getenv("REPLIES_PYTHON"), script)
	command.Stdin, command.Stderr = bytes.NewReader(input), os.Stderr
	output, err := command.Output()
	require.NoError(t, err, "run make bench-templates")
	require.NoError(t, json.Unmarshal(output, result))
}

// closedThinking matches what a derived template adds to a cue that opens the thinking.
var closedThinking = regexp.MustCompile(`^\n*</think>\n\n$`)

func TestTemplatesRenderAsInJinja2(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join(os.Getenv("CHAT_TEMPLATES"), "*.jinja"))
	require.NoError(t, err)
	require.NotEmpty(t, paths, "run make bench-templates")
	sources := map[string]string{}
	for _, path := range paths {
		source, err := os.ReadFile(path)
		require.NoError(t, err)
		sources[filepath.Base(path)] = string(source)
	}
	var conversations []prompt.Conversation
	var asMessages [][]map[string]string
	for _, memory := range []string{"", system} {
		for _, turns := range bare {
			c, messages := conversationOf(turns, memory)
			conversations, asMessages = append(conversations, c), append(asMessages, messages)
		}
	}
	var jinja2 map[string][]*string
	python(t, "render.py", map[string]any{"templates": sources, "conversations": asMessages, "values": map[string]any{
		"bos_token": "<s>", "eos_token": "</s>", "enable_thinking": false, "thinking": false,
	}}, &jinja2)

	var chat, derived, equal, closed, equalWithSystem int
	for _, path := range paths {
		name := filepath.Base(path)
		if jinja2[name][0] == nil {
			t.Logf("%s is not for plain chat: Jinja2 fails on it", name)
			continue
		}
		chat++
		own := model.ChatTemplate{Source: sources[name], Tokens: map[string]string{"bos_token": "<s>", "eos_token": "</s>"}}
		f, err := chattemplate.Derive(t.Context(), own, model.Vocabulary{})
		if err != nil {
			t.Logf("%s is not derived: %v", name, err)
			continue
		}
		derived++
		agrees, closes := [2]bool{true, true}, false
		for i, c := range conversations {
			got, err := f.Render(c)
			require.NoError(t, err)
			want := jinja2[name][i]
			if want != nil && len(got) > len(*want) && got[:len(*want)] == *want && closedThinking.MatchString(got[len(*want):]) {
				closes = true
			} else if want == nil || got != *want {
				agrees[i/len(bare)] = false
				assert.NotEmpty(t, c.Memory, "%s renders\n%q\nand Jinja2\n%q", name, got, deref(want))
			}
		}
		switch {
		case agrees[0] && closes:
			closed++
		case agrees[0]:
			equal++
		}
		if agrees[1] {
			equalWithSystem++
		} else {
			t.Logf("%s places a system message otherwise. Jinja2 takes one: %t", name, jinja2[name][len(bare)] != nil)
		}
	}
	t.Logf("Of %d templates for plain chat, %d are derived. %d equal Jinja2's output, and %d more do but for the thinking that they close. With a system message, %d agree.",
		chat, derived, equal, closed, equalWithSystem)
}

func deref(text *string) string {
	if text == nil {
		return "(a failure)"
	}
	return *text
}
