package settings

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/jsonc"
	"go.yaml.in/yaml/v3"
)

// parseJSON also takes comments and trailing commas. YAML's parser will not do: it refuses the
// surrogate pairs in which Python writes emoji.
func (d *Document) parseJSON(text string) error {
	data := jsonc.ToJSON([]byte(text))
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data, new(json.RawMessage))); ok {
		at := max(0, min(int(syntax.Offset), len(data))-1)
		return d.errorf(1+bytes.Count(data[:at], []byte("\n")), "this is not valid JSON (%v)%s", syntax, jsonHint(string(data[at:]), syntax))
	}
	r := &jsonReader{data: data, decoder: json.NewDecoder(bytes.NewReader(data)), line: 1}
	r.decoder.UseNumber()
	var err error
	d.root, err = r.value()
	return err
}

func jsonHint(rest string, err error) string {
	switch {
	case strings.IndexAny(rest, "'“”‘’„") == 0:
		return `: use straight double quotes (")`
	case strings.HasPrefix(rest, "\u00a0"):
		return ": " + noBreakHint
	case strings.HasPrefix(rest, "True"), strings.HasPrefix(rest, "False"), strings.HasPrefix(rest, "None"):
		return ": write true, false and null"
	case strings.Contains(err.Error(), "after object key:value pair"), strings.Contains(err.Error(), "after array element"):
		return ": a comma or a closing bracket is missing before this"
	case strings.Contains(err.Error(), "unexpected end"):
		return ": the file is cut short, or a bracket is not closed"
	}
	return ""
}

// jsonReader turns valid JSON into nodes that know their lines.
type jsonReader struct {
	data    []byte
	decoder *json.Decoder
	offset  int64
	line    int
}

func (r *jsonReader) value() (*yaml.Node, error) {
	token, err := r.decoder.Token()
	if err != nil {
		return nil, err
	}
	r.line += bytes.Count(r.data[r.offset:r.decoder.InputOffset()], []byte("\n"))
	r.offset = r.decoder.InputOffset()

	node := &yaml.Node{Kind: yaml.ScalarNode, Line: r.line, Value: fmt.Sprint(token), Tag: "!!str", Style: yaml.DoubleQuotedStyle}
	switch token {
	case nil:
		node.Tag, node.Value = "!!null", "null"
		return node, nil
	case json.Delim('{'):
		node.Kind = yaml.MappingNode
	case json.Delim('['):
		node.Kind = yaml.SequenceNode
	default:
		return node, nil
	}
	for r.decoder.More() {
		child, err := r.value()
		if err != nil {
			return nil, err
		}
		node.Content = append(node.Content, child)
	}
	_, err = r.decoder.Token()
	return node, err
}
