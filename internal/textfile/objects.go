package textfile

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"math"
	"regexp"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/tidwall/gjson"

	"github.com/tiltyard/tiltyard/internal/fault"
)

// ErrTooLong is the cause of the fault for a record over its limit, so that a caller can say how to raise that.
var ErrTooLong = errors.New("record too long")

// TooLongFault returns the fault for a record of more than limit bytes.
func TooLongFault(line, limit int) error {
	return fault.New(fault.LimitExceeded, "Line %d starts a record that is longer than the limit of %s.", line, humanize.IBytes(uint64(limit))).
		WithHint("Look there for a quote or a bracket that is never closed.").WithCause(ErrTooLong)
}

// shallowBytes is the most that gjson checks. It is the faster, but recurses without a bound, and so short a text
// cannot pass encoding/json's depth of 10,000.
const shallowBytes = 20_000

var jsonStart = regexp.MustCompile("^(?:[\\s\\p{Cf}]|(?:#|//|```).*\n)*(?:\\{|\\[\\s*(?:[{\\]#/]|$))")

// StartsObjects reports whether a text begins, after any comments, with a JSON object or an array of them.
func StartsObjects(start []byte) bool { return jsonStart.Match(start) }

// IsComment reports whether a line begins like a comment, or like the fence of a Markdown code block.
func IsComment(line []byte) bool {
	return bytes.HasPrefix(line, []byte("#")) || bytes.HasPrefix(line, []byte("//")) || bytes.HasPrefix(line, []byte("```"))
}

// Object is a JSON object. It is valid but for Python's NaN and Infinity, which gjson reads as numbers.
type Object struct {
	JSON string
	// Line is where it starts, from 1.
	Line int
	// Array numbers the top-level array that holds it, from 1. It is 0 outside of one.
	Array int
}

// Objects reads the JSON objects of a text, in arrays or one after another, in memory that is bounded by the longest.
//
// json.Decoder will not do: it stops at the comment lines, spare commas and NaN that battle logs are documented
// to take, and is too slow for the speed target of rating. So gjson finds each object's end and checks it.
type Objects struct {
	scanner *bufio.Scanner
	limit   int
	line    int
	// arrayLine is where the open array began, or 0.
	arrayLine int
	arrays    int
	// wanted is how much text must have come before an unfinished object is tried again. Doubling it keeps the
	// time linear.
	wanted int
	found  Object
}

// NewObjects reads a text with LF line ends, in which no object may have more than limit bytes.
func NewObjects(text io.Reader, limit int) *Objects {
	o := &Objects{scanner: bufio.NewScanner(text), limit: limit, line: 1}
	o.scanner.Buffer(make([]byte, 64<<10), math.MaxInt)
	o.scanner.Split(o.split)
	return o
}

// Next returns the next object, or io.EOF after the last. What is wrong with the text is a fault that names the line.
func (o *Objects) Next() (Object, error) {
	switch {
	case o.scanner.Scan():
		return o.found, nil
	case o.scanner.Err() != nil:
		return Object{}, o.scanner.Err()
	case o.arrayLine != 0:
		return Object{}, LineFault(o.arrayLine, "starts an array that is never closed.").WithHint("The file may be cut short.")
	}
	return Object{}, io.EOF
}

// split is a bufio.SplitFunc. It passes over what may stand between objects, and takes the next.
func (o *Objects) split(data []byte, atEOF bool) (advance int, token []byte, err error) {
	if len(data) < o.wanted && !atEOF {
		return 0, nil, nil
	}
	o.wanted = 0
	for advance < len(data) {
		rest := data[advance:]
		next, size := utf8.DecodeRune(rest)
		switch {
		case next == '{':
			return o.takeObject(advance, rest, atEOF)
		case next == '\n':
			o.line++
		case next == '[' && o.arrayLine == 0:
			o.arrayLine = o.line
			o.arrays++
		case next == ']' && o.arrayLine != 0:
			o.arrayLine = 0
		case next == ',', unicode.IsSpace(next), unicode.Is(unicode.Cf, next):
		default:
			line, _, ended := bytes.Cut(rest, []byte("\n"))
			if !ended && !atEOF && (len(line) < utf8.UTFMax || IsComment(line)) {
				return advance, nil, o.askForMore(rest)
			}
			if !IsComment(line) {
				return 0, nil, LineFault(o.line, "has %.20q where a JSON object should start.", line).
					WithHint("Write one JSON object on each line, or one JSON array of objects.")
			}
			size = len(line)
		}
		advance += size
	}
	return advance, nil, nil
}

func (o *Objects) takeObject(start int, rest []byte, atEOF bool) (advance int, token []byte, err error) {
	// In JSON Lines the object is nearly always the rest of its line, which spares the search for its end.
	if o.arrayLine == 0 {
		line, _, ended := bytes.Cut(rest[:min(len(rest), o.limit, shallowBytes)], []byte("\n"))
		if ended && bytes.HasSuffix(line, []byte("}")) && gjson.ValidBytes(line) {
			o.found = Object{JSON: string(line), Line: o.line}
			return start + len(line), line, nil
		}
	}
	// The path means the first value of JSON Lines. One that is never closed reaches to the end.
	object := gjson.GetBytes(rest, "..0").Raw
	if len(object) > o.limit {
		return 0, nil, TooLongFault(o.line, o.limit)
	}
	if len(object) == len(rest) && !atEOF {
		return start, nil, o.askForMore(rest)
	}
	token = rest[:len(object)]
	if err := checkSyntax(token, o.line); err != nil {
		return 0, nil, err
	}
	o.found = Object{JSON: object, Line: o.line}
	if o.arrayLine != 0 {
		o.found.Array = o.arrays
	}
	o.line += bytes.Count(token, []byte("\n"))
	return start + len(token), token, nil
}

func (o *Objects) askForMore(unfinished []byte) error {
	if len(unfinished) > o.limit {
		return TooLongFault(o.line, o.limit)
	}
	o.wanted = min(2*len(unfinished), o.limit) + 1
	return nil
}

func checkSyntax(object []byte, line int) error {
	if len(object) <= shallowBytes && gjson.ValidBytes(object) || json.Valid(object) {
		return nil
	}
	object = NonFiniteAsNull(object)
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(object, &struct{}{})); ok {
		line += bytes.Count(object[:max(syntax.Offset-1, 0)], []byte("\n"))
		return LineFault(line, "is not valid JSON: %v.", syntax)
	}
	return nil
}

var stringOrNonFinite = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|NaN|-?Infinity`)

// NonFiniteAsNull replaces what Python's json module writes for the numbers that JSON lacks.
func NonFiniteAsNull(data []byte) []byte {
	if !bytes.Contains(data, []byte("NaN")) && !bytes.Contains(data, []byte("Infinity")) {
		return data
	}
	return stringOrNonFinite.ReplaceAllFunc(data, func(match []byte) []byte {
		if match[0] == '"' {
			return match
		}
		return []byte("null")
	})
}
