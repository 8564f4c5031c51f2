package tokenizer

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/folder"
)

// readChatTemplate returns the template that transformers would use, or nil. A file of its own goes before the config.
func readChatTemplate(files map[string][]byte, roles map[string]string) *model.ChatTemplate {
	for _, name := range []string{templateFile, configFile, templateJSONFile} {
		source, err := templateIn(name, files[name])
		if err != nil || strings.TrimSpace(source) != "" {
			return &model.ChatTemplate{File: name, Source: source, Tokens: roles, Err: err}
		}
	}
	return nil
}

// TakeChatTemplate gives the tokenizer the template of the first of the folders that has one.
func (t *Tokenizer) TakeChatTemplate(ctx context.Context, folders ...*folder.Folder) error {
	for _, f := range folders {
		files, err := f.ReadAll(ctx, templateFile, configFile, templateJSONFile)
		if err != nil {
			return err
		}
		if template := readChatTemplate(files, t.roles); template != nil {
			t.chatTemplate = template
			return nil
		}
	}
	return nil
}

func templateIn(name string, data []byte) (string, error) {
	if name == templateFile {
		text, err := folder.Text(name, data)
		return string(text), err
	}
	var file struct {
		Template json.RawMessage `json:"chat_template"`
	}
	if err := folder.JSON(name, data, &file); err != nil || file.Template == nil {
		return "", err
	}
	var (
		text   string
		list   []struct{ Name, Template string }
		byName map[string]string
	)
	switch {
	case json.Unmarshal(file.Template, &text) == nil:
		return text, nil
	case json.Unmarshal(file.Template, &list) == nil:
		for _, entry := range list {
			if entry.Name == "default" {
				return entry.Template, nil
			}
		}
	case json.Unmarshal(file.Template, &byName) == nil && byName["default"] != "":
		return byName["default"], nil
	}
	return "", errors.New(`chat_template is neither a text nor a list with one named "default"`)
}
