package tokenizer_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/model/tokenizer"
)

func TestTheChatTemplateIsFoundWhereTransformersPutsIt(t *testing.T) {
	t.Parallel()
	const config, jinja, json = "tokenizer_config.json", "chat_template.jinja", "chat_template.json"
	for name, c := range map[string]struct {
		files        map[string]string
		file, source string
	}{
		"none":              {map[string]string{config: `{"chat_template": null}`, jinja: " \n"}, "", ""},
		"a text":            {map[string]string{config: `{"chat_template": "A"}`, json: `{"chat_template": "B"}`}, config, "A"},
		"a list":            {map[string]string{config: `{"chat_template": [{"name": "rag", "template": "B"}, {"name": "default", "template": "A"}]}`}, config, "A"},
		"its own file wins": {map[string]string{config: `{"chat_template": "B"}`, jinja: "\uFEFFA"}, jinja, "A"},
		"a processor's":     {map[string]string{json: `{"chat_template": "A"}`}, json, "A"},
		"no default":        {map[string]string{config: `{"chat_template": [{"name": "rag", "template": "B"}]}`}, config, ""},
		"a broken file":     {map[string]string{json: `{"chat_template": `}, json, ""},
	} {
		t.Run(name, func(t *testing.T) {
			files := modeltest.Memory{full: []byte(small)}
			for name, text := range c.files {
				files[name] = []byte(text)
			}
			fitted, err := fit(t, files, tokenizer.Model{Rows: 4})
			require.NoError(t, err, "a template never spoils the tokenizer")
			if c.file == "" {
				assert.Nil(t, fitted.ChatTemplate)
				return
			}
			assert.Equal(t, []any{c.file, c.source}, []any{fitted.ChatTemplate.File, fitted.ChatTemplate.Source})
			assert.Equal(t, c.source == "", fitted.ChatTemplate.Err != nil)
		})
	}
}
