package settings

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"strings"

	"github.com/tidwall/jsonc"
	"go.yaml.in/yaml/v3"

	"github.com/tiltyard/tiltyard/internal/textfile"
)

const (
	// maxYAMLBytes bounds the memory of an upload: the parser holds the whole text, at many times its size.
	maxYAMLBytes = 1 << 20
	// maxDepth ends an alias that refers to itself.
	maxDepth = 100
)

// Objects yields as JSON the objects of a text that is JSON, JSON Lines or YAML: one, or a list of them. None may have
// more than MaxBytes. An error is a fault that names the line, and comes last.
func Objects(text string) iter.Seq2[textfile.Object, error] {
	text = withoutFence(text)
	return func(yield func(textfile.Object, error) bool) {
		if !jsonStart.MatchString(text) && !textfile.StartsObjects([]byte(text)) {
			yamlObjects(text, yield)
			return
		}
		objects := textfile.NewObjects(bytes.NewReader(jsonc.ToJSON([]byte(text))), MaxBytes)
		for first := true; ; first = false {
			object, err := objects.Next()
			if first && err != nil && len(text) <= maxYAMLBytes && new(Document).parseFlowYAML(text) == nil {
				yamlObjects(text, yield)
				return
			}
			if errors.Is(err, io.EOF) || !yield(object, err) || err != nil {
				return
			}
		}
	}
}

func yamlObjects(text string, yield func(textfile.Object, error) bool) {
	d := &Document{}
	if len(text) > maxYAMLBytes {
		yield(textfile.Object{}, d.errorf(1, "this is not JSON, and is too long for YAML, which may have %d MiB: save it as JSON Lines", maxYAMLBytes>>20))
		return
	}
	if err := d.parseYAML(text); err != nil {
		yield(textfile.Object{}, err)
		return
	}
	if d.root == nil {
		return
	}
	budget := MaxBytes
	for _, item := range items(d.root) {
		if item.Kind != yaml.MappingNode {
			yield(textfile.Object{}, d.errorf(item.Line, "this is %s: write each record as a JSON object, or as YAML keys with values", describe(item)))
			return
		}
		var object strings.Builder
		err := d.writeJSON(&object, "", item, budget, 0)
		budget -= object.Len()
		if !yield(textfile.Object{JSON: object.String(), Line: item.Line}, err) || err != nil {
			return
		}
	}
}

// writeJSON writes each value as the text that was typed. A converter would turn the message "1.10" into 1.1.
func (d *Document) writeJSON(out *strings.Builder, key string, n *yaml.Node, budget, depth int) error {
	n = resolved(n)
	switch {
	case out.Len() > budget || depth > maxDepth:
		return d.errorf(n.Line, "the text is nested too deep, or its aliases make it too large")
	case isNull(n):
		out.WriteString("null")
		return nil
	case n.Kind == yaml.ScalarNode:
		text, err := d.text(key, n)
		quoted, _ := json.Marshal(text) // A string always encodes.
		out.Write(quoted)
		return err
	}
	brackets := "[]"
	if n.Kind == yaml.MappingNode {
		brackets = "{}"
	}
	out.WriteByte(brackets[0])
	for i, child := range n.Content {
		isValue := n.Kind == yaml.MappingNode && i%2 == 1
		if isValue {
			key = n.Content[i-1].Value
			out.WriteByte(':')
		} else if i > 0 {
			out.WriteByte(',')
		}
		if n.Kind == yaml.MappingNode && !isValue && (child.Kind != yaml.ScalarNode || isNull(child) || child.Value == "<<") {
			return d.errorf(child.Line, "a key must be a plain name: text with braces needs double quotes")
		}
		if err := d.writeJSON(out, key, child, budget, depth+1); err != nil {
			return err
		}
	}
	out.WriteByte(brackets[1])
	return nil
}
