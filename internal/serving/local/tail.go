package local

import (
	"path/filepath"
	"regexp"
	"strings"
)

const (
	tailLines    = 6
	maxLineBytes = 2048
	shownRunes   = 240
	// shownWeights stands for the path of the weights in whatever users read.
	shownWeights = "model.gguf"
)

var (
	addressPattern = regexp.MustCompile(`\w+://\S+|\b\d{1,3}(\.\d{1,3}){3}(:\d+)?\b|\[[0-9a-f:]*::[0-9a-f:]*\](:\d+)?|\bport:? \d+`)
	// pathPattern matches the folders of an absolute path. The file's own name helps, and stays.
	pathPattern   = regexp.MustCompile(`(^|[\s'"(\[=:,])/([^\s'"/]+/)*`)
	colourPattern = regexp.MustCompile("\x1b\\[[0-9;]*m")
)

// lineWriter hands over whole lines, cut to a bounded length.
type lineWriter struct {
	line    func(string)
	partial []byte
}

func (w *lineWriter) Write(p []byte) (int, error) {
	for _, b := range p {
		if b == '\n' {
			w.flush()
		} else if len(w.partial) < maxLineBytes {
			w.partial = append(w.partial, b)
		}
	}
	return len(p), nil
}

func (w *lineWriter) flush() {
	if line := strings.TrimSpace(string(w.partial)); line != "" {
		w.line(line)
	}
	w.partial = w.partial[:0]
}

// tail keeps the last lines of an engine's standard error. It is read only after the process has ended.
type tail struct {
	lineWriter
	weights, key string
	lines        []string
	dumping      bool
}

func newTail(weights, key string) *tail {
	t := &tail{weights: weights, key: key}
	t.line = t.add
	return t
}

func (t *tail) add(line string) {
	// When C code aborts, Go adds its stacks and registers, which would push the cause out.
	t.dumping = t.dumping || strings.HasPrefix(line, "PC=0x") || strings.HasPrefix(line, "goroutine ")
	if t.dumping {
		return
	}
	t.lines = append(t.lines[max(0, len(t.lines)+1-tailLines):], strings.ReplaceAll(line, t.key, "[key]"))
}

// texts returns the lines for users, with no path or address, and for the operator's log.
func (t *tail) texts() (shown, raw string) {
	t.flush()
	known := strings.NewReplacer(t.weights, shownWeights, filepath.Dir(t.weights)+"/", "")
	lines := make([]string, len(t.lines))
	for i, line := range t.lines {
		line = colourPattern.ReplaceAllString(strings.ToValidUTF8(known.Replace(line), "?"), "")
		line = pathPattern.ReplaceAllString(addressPattern.ReplaceAllString(line, "[address]"), "$1")
		runes := []rune(line)
		lines[i] = string(runes[:min(len(runes), shownRunes)])
	}
	return strings.Join(lines, " | "), strings.Join(t.lines, "\n")
}
