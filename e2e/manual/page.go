// Package manual finds the examples in a page of documentation, and runs its shell commands.
package manual

import (
	"fmt"
	"regexp"
	"strings"
)

// Example is a fenced block, with what the comments before it say.
type Example struct {
	Line           int
	Language, Text string
	// File is from <!-- file: NAME -->: the block is written there.
	File string
	// Test is from <!-- covered by TestX -->, Target from <!-- covered by make X -->, and Reason from <!-- not run: WHY -->.
	Test, Target, Reason string
}

// Excused reports whether a comment says that the example does not run here.
func (e Example) Excused() bool { return e.Test+e.Target+e.Reason != "" }

var (
	fence   = regexp.MustCompile("^(\\s*)(```+)(\\S*)")
	comment = regexp.MustCompile(`^\s*<!-- (?:file: (\S+)|covered by (Test\w+)|covered by make ([\w-]+)|not run: (.+)) -->\s*$`)
)

// Examples returns a page's fenced blocks.
func Examples(page string) (examples []Example, err error) {
	var next Example
	var opening []string
	for i, line := range strings.Split(page, "\n") {
		mark, note := fence.FindStringSubmatch(line), comment.FindStringSubmatch(line)
		switch {
		case opening != nil && mark != nil && mark[2] == opening[2] && mark[3] == "":
			examples, next, opening = append(examples, next), Example{}, nil
		case opening != nil:
			next.Text += strings.TrimPrefix(line, opening[1]) + "\n"
		case mark != nil && mark[3] == "":
			return nil, fmt.Errorf("line %d: the block names no language", i+1)
		case mark != nil:
			opening, next.Line, next.Language = mark, i+1, mark[3]
		case note != nil:
			next = Example{File: next.File + note[1], Test: next.Test + note[2], Target: next.Target + note[3], Reason: next.Reason + note[4]}
		case strings.TrimSpace(line) != "" && next != Example{}:
			return nil, fmt.Errorf("line %d: text stands between a comment and its block", i+1)
		}
	}
	if opening != nil {
		return nil, fmt.Errorf("line %d: the block is not closed", next.Line)
	}
	return examples, nil
}
