// Package enginelog turns the last output of an engine that has failed into words for its owner.
package enginelog

import (
	"path/filepath"
	"regexp"
	"strings"
)

const (
	tailLines    = 6
	maxLineBytes = 2048
	shownRunes   = 240
	// ShownWeights stands for the path of the weights in whatever users read.
	ShownWeights = "model.gguf"
)

var (
	addressPattern = regexp.MustCompile(`\w+://\S+|\b\d{1,3}(\.\d{1,3}){3}(:\d+)?\b|\[[0-9a-f:]*::[0-9a-f:]*\](:\d+)?|\bport:? \d+`)
	// pathPattern matches the folders of an absolute path. The file's own name helps, and stays.
	pathPattern   = regexp.MustCompile(`(^|[\s'"(\[=:,])/([^\s'"/]+/)*`)
	colourPattern = regexp.MustCompile("\x1b\\[[0-9;]*m")
	passingCause  = regexp.MustCompile(`(?i)out of memory|(failed to|unable to|cannot) allocate|couldn't bind|address already in use`)
)

// Passing reports whether an engine with these last words may well start next time.
func Passing(output string) bool { return passingCause.MatchString(output) }

// LineWriter hands over whole lines, cut to a bounded length.
type LineWriter struct {
	Line    func(string)
	partial []byte
}

func (w *LineWriter) Write(p []byte) (int, error) {
	for _, b := range p {
		if b == '\n' {
			w.flush()
		} else if len(w.partial) < maxLineBytes {
			w.partial = append(w.partial, b)
		}
	}
	return len(p), nil
}

func (w *LineWriter) flush() {
	if line := strings.TrimSpace(string(w.partial)); line != "" {
		w.Line(line)
	}
	w.partial = w.partial[:0]
}

// Tail keeps the last lines of an engine's standard error. It is read only after the process has ended.
type Tail struct {
	LineWriter
	weights, key string
	lines        []string
	dumping      bool
}

// NewTail takes the path of the weights and the key, neither of which is shown.
func NewTail(weights, key string) *Tail {
	t := &Tail{weights: weights, key: key}
	t.Line = t.add
	return t
}

func (t *Tail) add(line string) {
	// When C code aborts, Go adds its stacks and registers, which would push the cause out.
	t.dumping = t.dumping || strings.HasPrefix(line, "PC=0x") || strings.HasPrefix(line, "goroutine ")
	if t.dumping {
		return
	}
	t.lines = append(t.lines[max(0, len(t.lines)+1-tailLines):], strings.ReplaceAll(line, t.key, "[key]"))
}

// Texts returns the lines for users, with no path or address, and for the operator's log.
func (t *Tail) Texts() (shown, raw string) {
	t.flush()
	known := strings.NewReplacer(t.weights, ShownWeights, filepath.Dir(t.weights)+"/", "")
	lines := make([]string, len(t.lines))
	for i, line := range t.lines {
		line = colourPattern.ReplaceAllString(strings.ToValidUTF8(known.Replace(line), "?"), "")
		line = pathPattern.ReplaceAllString(addressPattern.ReplaceAllString(line, "[address]"), "$1")
		runes := []rune(line)
		lines[i] = string(runes[:min(len(runes), shownRunes)])
	}
	return strings.Join(lines, " | "), strings.Join(t.lines, "\n")
}
