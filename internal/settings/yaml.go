package settings

import (
	"errors"
	"io"
	"regexp"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"
)

const noBreakHint = "replace the no-break space with a plain one"

var (
	yamlErrorStart = regexp.MustCompile(`^yaml: (line \d+: )?`)
	needsQuotes    = regexp.MustCompile(`^\s*(-|[\w-]+:)\s+[{*&!%@\[]|^\s*[\w-]+:\s+[^"'#]*(: |:$)`)
	// noBreakSyntax matches a no-break space, as copied from a web page, where YAML needs a plain one.
	noBreakSyntax = regexp.MustCompile(`^\s*-?\x{a0}|:\x{a0}`)
)

func (d *Document) parseYAML(text string) error {
	err := d.decodeYAML(text)
	if err != nil && d.decodeYAML(withPlainSpaces(text)) == nil {
		return nil
	}
	return err
}

func (d *Document) decodeYAML(text string) error {
	d.root = nil
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF):
			return d.checkSpaces(d.root)
		case err != nil:
			return d.explainYAML(text, err)
		case isNull(document.Content[0]):
		case d.root != nil:
			return d.errorf(document.Line, "a second document begins here: remove the ---, or split the file")
		default:
			d.root = document.Content[0]
		}
	}
}

// checkSpaces refuses syntax that YAML has taken for text. Quoted texts and blocks may hold any space.
func (d *Document) checkSpaces(n *yaml.Node) error {
	if n == nil {
		return nil
	}
	if n.Kind == yaml.ScalarNode && n.Style == 0 && noBreakSyntax.MatchString(n.Value) {
		return d.errorf(n.Line, "%s, or put the value in double quotes", noBreakHint)
	}
	for _, child := range n.Content {
		if err := d.checkSpaces(child); err != nil {
			return err
		}
	}
	return nil
}

// explainYAML blames the first line at which the text fails so, since the parser often names the start of a block.
func (d *Document) explainYAML(text string, err error) error {
	lines := strings.SplitAfter(text, "\n")
	cause := yamlErrorStart.ReplaceAllString(err.Error(), "")
	at := sort.Search(len(lines)-1, func(last int) bool {
		decoder := yaml.NewDecoder(strings.NewReader(strings.Join(lines[:last+1], "")))
		for {
			if again := decoder.Decode(new(yaml.Node)); again != nil {
				return strings.HasSuffix(again.Error(), cause)
			}
		}
	})
	hint := "check the indentation, and write each setting as key: value"
	switch source := strings.TrimRight(lines[at], "\n"); {
	case strings.Contains(cause, "escape") || strings.Contains(cause, "hexdecimal"):
		hint = `inside double quotes, write a backslash as \\`
	case strings.Contains(cause, "end of stream"):
		hint = "a quote is not closed"
	case strings.Contains(cause, "control characters"):
		hint = "remove the invisible character"
	case strings.HasPrefix(source, "```"):
		hint = "remove the lines of the Markdown fence"
	case strings.HasPrefix(strings.TrimLeft(source, " "), "\t"):
		hint = "indent with spaces, not tabs"
	case noBreakSyntax.MatchString(source):
		hint = noBreakHint
	case at > 0 && noBreakSyntax.MatchString(lines[at-1]):
		// The parser took that line for the start of a longer text.
		at, hint = at-1, noBreakHint
	case needsQuotes.MatchString(source):
		hint = "put the value in double quotes"
	}
	return d.errorf(at+1, "this is not valid YAML (%s): %s", cause, hint)
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }
