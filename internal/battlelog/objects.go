package battlelog

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"

	"github.com/tidwall/gjson"

	"github.com/tiltyard/tiltyard/internal/fault"
)

// maxDepth limits the nesting of an object, and so the stack that checking it takes.
const maxDepth = 1000

var (
	errObjectIncomplete = errors.New("starts an object that is never closed")
	errBrokenString     = errors.New("starts an object in which a string runs past the end of its line")
	errTooDeep          = errors.New("starts an object that is nested more than 1,000 deep")

	// pythonNumber matches what Python's json module writes for numbers that JSON does not have.
	pythonNumber = regexp.MustCompile(`NaN|Infinity`)
)

// startsJSON skips blanks and comments, and reports whether an object or an array of them follows.
func startsJSON(in *input) (bool, error) {
	if err := skipFiller(in, false); err != nil {
		return false, err
	}
	head, err := in.peek(min(sniffBytes, in.limit))
	if err == nil && len(head) == 0 {
		return false, fault.New(fault.InvalidInput, "The file is empty.")
	}
	if rest, isArray := bytes.CutPrefix(head, []byte("[")); isArray {
		head = bytes.TrimSpace(rest)
		if len(head) == 0 || head[0] == ']' || isRemark(head) {
			return true, err
		}
	}
	return bytes.HasPrefix(head, []byte("{")), err
}

// skipFiller skips white space, byte-order marks and comment lines. Until the file is known to be JSON it leaves
// a tab or a # in place where that may start the header of a table.
func skipFiller(in *input, isJSON bool) error {
	for {
		head, err := in.peek(len(byteOrderMark))
		switch {
		case len(head) == 0 || head[0] == '{':
			return err
		case string(head) == byteOrderMark:
			in.skip(len(head))
		case head[0] == '\r' || head[0] == '\n':
			in.skip(lineEndSize(head))
		case head[0] == ' ' || isJSON && (head[0] == '\t' || head[0] == '\x1a'):
			in.skip(1)
		case isRemark(head) || head[0] == '\t':
			text, size, err := in.peekLine()
			if err != nil || !isJSON && mayStartTable(text) {
				return err
			}
			if text[0] == '\t' {
				size = len(text) - len(bytes.TrimLeft(text, "\t "))
			}
			in.skip(size)
		default:
			return nil
		}
	}
}

// mayStartTable reports whether a line could be a header, all of which have a field that starts with "winner".
func mayStartTable(line []byte) bool {
	return line[0] != '/' && !bytes.Contains(line, []byte("{")) && bytes.Contains(bytes.ToLower(line), []byte("winner"))
}

// readObject takes the object that the input starts with, and returns it with its line once it is known to be valid.
func readObject(in *input) (object string, line int, err error) {
	size, err := objectSize(in.unread)
	for errors.Is(err, errObjectIncomplete) {
		if fillErr := in.fill(); errors.Is(fillErr, io.EOF) {
			break
		} else if fillErr != nil {
			return "", 0, fillErr
		}
		size, err = objectSize(in.unread)
	}
	if err != nil {
		return "", 0, lineFault(in.line, "%v.", err)
	}
	if size > in.limit {
		return "", 0, in.tooLong()
	}
	text, line := in.unread[:size], in.line
	if !gjson.ValidBytes(text) {
		if err := explainSyntax(text, line); err != nil {
			return "", 0, err
		}
	}
	in.skip(size)
	return string(text), line, nil
}

// objectSize finds the end of an object by its brackets alone, so that an array on one line needs no more memory
// than its longest element.
func objectSize(text []byte) (int, error) {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				switch text[i] {
				case '\\':
					i++
				case '\n':
					return 0, errBrokenString
				}
			}
		case '{', '[':
			if depth++; depth > maxDepth {
				return 0, errTooDeep
			}
		case '}', ']':
			if depth--; depth == 0 {
				return i + 1, nil
			}
		}
	}
	return 0, errObjectIncomplete
}

// explainSyntax returns what is wrong with an object, or nil if it is only Python's NaN or Infinity.
func explainSyntax(text []byte, line int) error {
	text = pythonNumber.ReplaceAllLiteral(text, []byte("0"))
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, &struct{}{})); ok {
		return lineFault(line+countLines(text[:max(syntax.Offset-1, 0)]), "is not valid JSON: %v.", syntax)
	}
	return nil
}
