// Package settings reads the YAML and JSON files that people type: the server's config file,
// submissions and conversations. What it cannot read for certain it refuses, with the line and the cause.
package settings

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// MaxBytes is the size of the largest file.
const MaxBytes = 4 << 20

// Document is a parsed file.
type Document struct {
	name string
	root *yaml.Node
}

// Read parses the file at path, or standard input for "-".
func Read(path string) (*Document, error) {
	text, err := ReadText(path)
	if err != nil {
		return nil, err
	}
	d := &Document{name: displayName(path)}
	return d, d.parse(text)
}

// ReadText returns a file, or standard input for "-", as UTF-8 with plain line ends.
func ReadText(path string) (string, error) {
	file, err := os.Stdin, error(nil)
	if path != "-" {
		if file, err = os.Open(path); err == nil {
			defer file.Close()
		}
	}
	var data []byte
	if err == nil {
		data, err = io.ReadAll(io.LimitReader(file, MaxBytes+1))
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return "", fmt.Errorf("%s cannot be read: %w", displayName(path), cause.Err)
	} else if err != nil {
		return "", err
	}
	return decodeText(displayName(path), data)
}

func displayName(path string) string {
	if path == "-" {
		return "standard input"
	}
	return path
}

func decodeText(name string, data []byte) (string, error) {
	if len(data) > MaxBytes {
		return "", fmt.Errorf("%s is larger than %d MiB", name, MaxBytes>>20)
	}
	// Without a byte order mark, UTF-16 is known by the zero half of its first character.
	switch head := string(data[:min(4, len(data))]); {
	case head == "\xff\xfe\x00\x00" || head == "\x00\x00\xfe\xff":
		data, _ = utf32.UTF32(utf32.BigEndian, utf32.UseBOM).NewDecoder().Bytes(data)
	case len(head) < 2:
	case head[:2] == "\xfe\xff" || head[0] == 0:
		data, _ = unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewDecoder().Bytes(data)
	case head[:2] == "\xff\xfe" || head[1] == 0:
		data, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder().Bytes(data)
	}
	data = bytes.TrimRight(data, "\x00\x1a")
	text := strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n").Replace(string(data))
	for i, line := range strings.Split(text, "\n") {
		if !utf8.ValidString(line) || strings.Contains(line, "\x00") {
			return "", fmt.Errorf("%s:%d: this is not UTF-8 text: save the file as UTF-8", name, i+1)
		}
	}
	return strings.TrimLeft(text, "\ufeff"), nil
}

func (d *Document) errorf(line int, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %s", d.name, line, fmt.Sprintf(format, args...))
}

var (
	jsonStart   = regexp.MustCompile(`^\s*([{\[]|//|/\*)`)
	indentation = regexp.MustCompile(`(?m)^[ \t\x{a0}]+`)
	afterKey    = regexp.MustCompile(`(?m)^([ \t\x{a0}]*(?:[\w-]+:|-))\x{a0}`)
	fenced      = regexp.MustCompile("(?s)^(\\s*)```\\w*(\n.*\n)```\\s*$")
	yamlError   = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)
	bareBrace   = regexp.MustCompile(`^\s*(-|[\w-]+:)\s+[{*&!%@\[]|^\s*[\w-]+:\s+[^"'#]*(: |:$)`)
)

func (d *Document) parse(text string) error {
	// What is copied from a page or a chat often brings its Markdown fence along.
	text = fenced.ReplaceAllString(text, "$1$2")
	if jsonStart.MatchString(text) {
		err := d.parseJSON(text)
		// YAML would read Python's '\n' as two characters, so it gets no second try at such a file.
		if err != nil && !strings.Contains(text, `\`) && d.parseYAML(text) == nil {
			return nil
		}
		return err
	}
	// YAML forbids tabs in indentation, and takes the no-break spaces of a web page for part of a key.
	text = afterKey.ReplaceAllString(text, "$1 ")
	spaced := indentation.ReplaceAllStringFunc(text, strings.NewReplacer("\t", "    ", "\u00a0", " ").Replace)
	if !strings.Contains(text, "\n\u00a0") && d.parseYAML(text) == nil {
		return nil
	}
	err := d.parseYAML(spaced)
	if before, _, found := strings.Cut(text, "\n\t"); err != nil && found && strings.Contains(text, "\n ") {
		return d.errorf(2+strings.Count(before, "\n"), "this line is indented with a tab, and others with spaces: use spaces throughout")
	}
	return err
}

func (d *Document) parseYAML(text string) error {
	d.root = nil
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return nil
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

// explainYAML finds the line at fault, for which the parser often names the start of its block.
func (d *Document) explainYAML(text string, err error) error {
	lines := strings.SplitAfter(text, "\n")
	line, cause := 1, err.Error()
	if match := yamlError.FindStringSubmatch(cause); match != nil {
		named, _ := strconv.Atoi(match[1])
		line, cause = min(max(1, named), len(lines)), cause[len(match[0]):]
	}
	for end := line; end <= min(len(lines), line+200); end++ {
		var node yaml.Node
		if again := yaml.Unmarshal([]byte(strings.Join(lines[:end], "")), &node); again != nil && strings.HasSuffix(again.Error(), cause) {
			line = end
			break
		}
	}
	hint := "check the indentation, and write each setting as key: value"
	switch source := strings.TrimRight(lines[line-1], "\n"); {
	case strings.Contains(cause, "escape") || strings.Contains(cause, "hexdecimal"):
		hint = `inside double quotes, write a backslash as \\`
	case strings.Contains(cause, "end of stream"):
		hint = "a quote is not closed"
	case bareBrace.MatchString(source):
		hint = "put the value in double quotes"
	}
	return d.errorf(line, "this is not valid YAML (%s): %s", cause, hint)
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }
