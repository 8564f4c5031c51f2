package probe

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/tiltyard/tiltyard/internal/fault"
)

// The limits of a file, and of each conversation in it.
const (
	MaxFileBytes         = 16 << 20
	MaxConversations     = 10_000
	MaxMessages          = 200
	MaxConversationBytes = 64 << 10
)

const (
	maxFaults = 20
	// blank includes the byte order mark, which files joined with cat have in their middle too.
	blank      = " \t\n\ufeff"
	formatHint = "Write one JSON object on each line, or one JSON array of objects."
)

// ReadFile reads the probes in a file, as Read does.
func ReadFile(path string) ([]Probe, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("open probes: %w", err)
	}
	defer file.Close()
	return Read(file)
}

// Read reads conversations from JSON Lines or a JSON array, in UTF-8 or UTF-16. It returns all of
// them or none. Each fault names a line, and reading stops at the twentieth bad conversation.
func Read(r io.Reader) ([]Probe, error) {
	data, err := readText(r)
	if err != nil {
		return nil, err
	}
	s := scanner{rest: data, line: 1}
	if s.take('[') {
		s.array()
	} else {
		s.lines()
	}
	if len(s.faults) > 0 {
		return nil, errors.Join(s.faults...)
	}
	if len(s.probes) == 0 {
		return nil, invalid("The file holds no conversation.").WithHint(formatHint)
	}
	return s.probes, nil
}

// scanner walks the top level of a file and knows its line.
type scanner struct {
	rest   []byte
	line   int
	probes []Probe
	faults []error
}

func (s *scanner) advance(n int) {
	s.line += bytes.Count(s.rest[:n], []byte("\n"))
	s.rest = s.rest[n:]
}

// more skips blanks, and reports whether there is anything left that is worth reading.
func (s *scanner) more() bool {
	s.advance(len(s.rest) - len(bytes.TrimLeft(s.rest, blank)))
	return len(s.rest) > 0 && len(s.faults) < maxFaults && len(s.probes) <= MaxConversations
}

func (s *scanner) take(sign byte) bool {
	if !s.more() || s.rest[0] != sign {
		return false
	}
	s.advance(1)
	return true
}

func (s *scanner) fail(err error) { s.faults = append(s.faults, onLine(s.line, err)) }

func (s *scanner) lines() {
	for s.more() {
		if s.conversation() {
			continue
		}
		// After broken JSON, go on at the next line that opens an object.
		next := bytes.Index(s.rest, []byte("\n{"))
		if next < 0 {
			return
		}
		s.advance(next)
	}
}

func (s *scanner) array() {
	for s.more() && s.rest[0] != ']' {
		if !s.conversation() {
			return
		}
		if !s.take(',') {
			break
		}
	}
	switch closed := s.take(']'); {
	case closed && s.more():
		s.fail(invalid("Text follows the end of the array.").WithHint(formatHint))
	case !closed && (s.more() || len(s.faults) == 0):
		s.fail(invalid("The array lacks a comma or its closing bracket.").WithHint("Check that the file is complete."))
	}
}

// conversation reads one value. It returns false, and stays put, if that is not JSON.
func (s *scanner) conversation() bool {
	var raw json.RawMessage
	if err := json.NewDecoder(bytes.NewReader(s.rest)).Decode(&raw); err != nil {
		s.fail(invalid("What begins here is not valid JSON (%v).", err).WithHint(formatHint))
		return false
	}
	if p, err := parseProbe(raw); err != nil {
		s.fail(err)
	} else if s.probes = append(s.probes, p); len(s.probes) > MaxConversations {
		s.fail(fault.New(fault.LimitExceeded, "The file has more than %d conversations.", MaxConversations).WithHint("Use a sample of them."))
	}
	s.advance(len(raw))
	return true
}

func invalid(format string, args ...any) *fault.Error {
	return fault.New(fault.InvalidInput, format, args...)
}

func onLine(line int, err error) error {
	return fault.Map(err, func(f *fault.Error) *fault.Error {
		placed := f.At("")
		placed.Message = fmt.Sprintf("Line %d: %s", line, f.Message)
		return placed
	})
}
