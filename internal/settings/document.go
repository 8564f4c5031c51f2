// Package settings reads the YAML and JSON files that people type: the server's config file,
// submissions and conversations. What it cannot read for certain it refuses, with the line and the cause.
package settings

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/textfile"
)

// MaxBytes is the size of the largest file of settings.
const MaxBytes = 4 << 20

// Document is a parsed file.
type Document struct {
	// name is empty for a text that came without one.
	name string
	root *yaml.Node
}

// Read parses the file at path, or standard input for "-".
func Read(path string) (*Document, error) {
	text, err := ReadText(path, MaxBytes)
	if err != nil {
		return nil, err
	}
	d := &Document{name: DisplayName(path)}
	return d, d.parse(text)
}

// ReadText returns a file of at most limit bytes, or standard input for "-", as UTF-8 with LF line ends.
func ReadText(path string, limit int64) (string, error) {
	data, err := readStart(path, limit+1)
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	if err != nil {
		return "", fmt.Errorf("%s cannot be read: %w", DisplayName(path), err)
	}
	if int64(len(data)) > limit {
		return "", fmt.Errorf("%s is larger than %d MiB", DisplayName(path), limit>>20)
	}
	text, err := textfile.Text(data)
	if err != nil {
		return "", fmt.Errorf("%s: %w", DisplayName(path), err)
	}
	return text, nil
}

func readStart(path string, size int64) ([]byte, error) {
	if path == "-" {
		return io.ReadAll(io.LimitReader(os.Stdin, size))
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, size))
}

// DisplayName is what a message calls the file at path.
func DisplayName(path string) string {
	if path == "-" {
		return "standard input"
	}
	return path
}

func (d *Document) errorf(line int, format string, args ...any) error {
	if d.name == "" {
		return fault.New(fault.InvalidInput, "Line %d: %s.", line, fmt.Sprintf(format, args...))
	}
	return fmt.Errorf("%s:%d: %s", d.name, line, fmt.Sprintf(format, args...))
}

var jsonStart = regexp.MustCompile(`^\s*([{\[]|//|/\*)`)

func (d *Document) parse(text string) error {
	text = withoutFence(text)
	if !jsonStart.MatchString(text) {
		return d.parseYAML(text)
	}
	err := d.parseJSON(text)
	if err == nil {
		return nil
	}
	if d.parseFlowYAML(text) != nil {
		return err
	}
	return nil
}

// parseFlowYAML parses a text that begins with a bracket but is not JSON. YAML would read Python's '\n' as two
// characters, so it gets no try at a text with a backslash.
func (d *Document) parseFlowYAML(text string) error {
	if strings.Contains(text, `\`) {
		return errors.ErrUnsupported
	}
	return d.parseYAML(text)
}
