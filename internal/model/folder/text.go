package folder

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/textfile"
)

// The limits on a file's values or lines, and on its JSON objects. Gemma 3's tokenizer has about half as
// many values, and tekken.json about half as many objects.
const (
	maxValues  = 4_000_000
	maxObjects = 1 << 18
)

// Text returns a text file as UTF-8 with LF line ends.
func Text(name string, data []byte) ([]byte, error) {
	text, err := textfile.Text(data)
	if err != nil {
		return nil, notText(name)
	}
	return []byte(text), nil
}

func notText(name string) error {
	return fault.New(fault.InvalidModel, "%s is not UTF-8 text.", name).WithHint("Save it as UTF-8.")
}

// Lines returns the lines of a text file, without the blank ones at its end.
func Lines(name string, data []byte) ([]string, error) {
	data, err := Text(name, data)
	if err != nil {
		return nil, err
	}
	text := string(data)
	if strings.Count(text, "\n") > maxValues {
		return nil, fault.New(fault.LimitExceeded, "%s has more than %d lines.", name, maxValues).WithHint(checkOrigin)
	}
	return strings.Split(strings.TrimRight(text, "\n \t"), "\n"), nil
}

// JSON decodes a file into v, and leaves v alone if data is nil. It reads Python's NaN and Infinity as null.
func JSON(name string, data []byte, v any) error {
	if data == nil {
		return nil
	}
	// Text would copy a tokenizer of 32 MiB three times, and JSON takes any line end.
	data = textfile.Bytes(data)
	if !utf8.Valid(data) {
		return notText(name)
	}
	if err := checkCount(name, data); err != nil {
		return err
	}
	err := json.Unmarshal(data, v)
	if _, ok := errors.AsType[*json.SyntaxError](err); ok {
		data = textfile.NonFiniteAsNull(data)
		err = json.Unmarshal(data, v)
	}
	if err == nil {
		return nil
	}
	f := fault.New(fault.InvalidModel, "%s cannot be read: %v.", name, err)
	line := func(offset int64) int { return 1 + bytes.Count(data[:min(offset, int64(len(data)))], []byte("\n")) }
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		f = fault.New(fault.InvalidModel, "%s is not valid JSON at line %d: %v.", name, line(syntax.Offset), err)
	} else if kind, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && kind.Field != "" {
		f = fault.New(fault.InvalidModel, "%s has an unexpected %.40s under %.80q.", name, kind.Value, kind.Field)
	} else if ok {
		f = fault.New(fault.InvalidModel, "%s has an unexpected %.40s at line %d.", name, kind.Value, line(kind.Offset))
	}
	return f.WithHint("Correct the file, or save it again with transformers.").WithCause(err)
}

// checkCount bounds the memory of decoding, in which three bytes of text can become hundreds. It also
// counts marks inside strings, for which the limits leave room.
func checkCount(name string, data []byte) error {
	count := func(mark string) int { return bytes.Count(data, []byte(mark)) }
	if count("{") <= maxObjects && count(",")+count("[") <= maxValues {
		return nil
	}
	return fault.New(fault.LimitExceeded, "%s holds more than %d values or %d objects.", name, maxValues, maxObjects).WithHint(checkOrigin)
}
