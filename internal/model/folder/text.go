package folder

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tiltyard/tiltyard/internal/fault"
)

// The limits on a file's values or lines, and on its JSON objects. Gemma 3's tokenizer has about half as
// many values, and tekken.json about half as many objects.
const (
	maxValues  = 4_000_000
	maxObjects = 1 << 18
)

// Text returns a text file as UTF-8 without a byte order mark. UTF-16 is known by its mark.
func Text(name string, data []byte) ([]byte, error) {
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	if bytes.HasPrefix(data, []byte{0xFF, 0xFE}) || bytes.HasPrefix(data, []byte{0xFE, 0xFF}) {
		if decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data); err == nil {
			data = decoded
		}
	}
	if !utf8.Valid(data) {
		return nil, fault.New(fault.InvalidModel, "%s is not UTF-8 text.", name).WithHint("Save it as UTF-8.")
	}
	return data, nil
}

// Lines returns the lines of a text file, without the blank ones at its end.
func Lines(name string, data []byte) ([]string, error) {
	data, err := Text(name, data)
	if err != nil {
		return nil, err
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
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
	data, err := Text(name, data)
	if err != nil {
		return err
	}
	if err := checkCount(name, data); err != nil {
		return err
	}
	err = json.Unmarshal(data, v)
	if _, ok := errors.AsType[*json.SyntaxError](err); ok {
		data = withoutNonFinite(data)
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
	return f.WithHint("Mend the file, or save it again with transformers.").WithCause(err)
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

func withoutNonFinite(data []byte) []byte {
	out := make([]byte, 0, len(data))
	inString := false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case inString && c == '\\' && i+1 < len(data):
			out = append(out, c)
			i++
		case c == '"':
			inString = !inString
		case !inString:
			if n := nonFiniteLength(data[i:]); n > 0 {
				out = append(out, "null"...)
				i += n - 1
				continue
			}
		}
		out = append(out, data[i])
	}
	return out
}

func nonFiniteLength(data []byte) int {
	for _, word := range [...]string{"NaN", "Infinity", "-Infinity"} {
		if bytes.HasPrefix(data, []byte(word)) {
			return len(word)
		}
	}
	return 0
}
