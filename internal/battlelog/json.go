package battlelog

import (
	"io"
	"strings"

	"github.com/tidwall/gjson"
)

// maxKnownKeys is how many spellings of keys a reader remembers the meaning of.
const maxKnownKeys = 1000

// jsonReader reads objects, in arrays or one after another.
type jsonReader struct {
	log *Reader
	in  *input
	// arrayLine is where the open array began, or 0.
	arrayLine int
	keys      map[string]field
	record    record
	mirrors   mirrors
}

func (j *jsonReader) read() error {
	if err := skipFiller(j.in, true); err != nil {
		return err
	}
	if len(j.in.unread) == 0 {
		if j.arrayLine != 0 {
			return lineFault(j.arrayLine, "starts an array that is never closed.").WithHint("The file may be cut short.")
		}
		return io.EOF
	}
	switch next := j.in.unread[0]; {
	case next == '{':
		object, line, err := readObject(j.in)
		if err != nil {
			return err
		}
		return j.addObject(line, gjson.Parse(object))
	case next == '[' && j.arrayLine == 0:
		j.arrayLine = j.in.line
	case next == ']' && j.arrayLine != 0:
		j.arrayLine = 0
	case next != ',':
		rest, _, _ := strings.Cut(string(j.in.unread[:min(len(j.in.unread), 20)]), "\n")
		return lineFault(j.in.line, "has %s where a JSON object should start.", quote(rest))
	}
	j.in.skip(1)
	return nil
}

func (j *jsonReader) addObject(line int, object gjson.Result) error {
	var present, twice, notText fieldSet
	for f := range j.record {
		j.record[f] = j.record[f][:0]
	}
	object.ForEach(func(key, value gjson.Result) bool {
		if f := j.field(key.Str); f != unknownField {
			twice |= present & setOf(f)
			present |= setOf(f)
			if value.Type == gjson.JSON {
				notText |= setOf(f)
			}
			j.record[f] = append(j.record[f][:0], text(value)...)
		}
		return true
	})
	l := layoutFor(present)
	switch {
	case l == nil && isFeedback(object, j.log.summary.Source):
		j.log.summary.Source = OpenWebUI
		return j.addFeedback(line, object)
	case l == nil && missingFields(present) != "":
		return lineFault(line, "lacks %s.", missingFields(present)).WithHint(layoutHint)
	case l == nil:
		return lineFault(line, "has an object that is neither a battle nor Open WebUI feedback.").WithHint(layoutHint)
	case twice&l.needs != 0:
		return lineFault(line, "has more than one key for %s.", twice&l.needs)
	case notText&l.needs != 0:
		return lineFault(line, "has a list or an object for %s.", notText&l.needs).
			WithHint("Write one object for each battle, as pandas does with orient=\"records\".")
	}
	j.log.summary.Source = l.source
	return j.log.addRecord(line, l, &j.record)
}

func (j *jsonReader) field(key string) field {
	f, ok := j.keys[key]
	if !ok {
		f = fieldNamed(key)
		if len(j.keys) < maxKnownKeys && len(key) <= MaxNameBytes {
			j.keys[strings.Clone(key)] = f
		}
	}
	return f
}

// text returns a string's content, nothing for null or NaN, and anything else as it is written.
func text(value gjson.Result) string {
	switch {
	case value.Type == gjson.String:
		return value.Str
	case value.Type == gjson.Null, value.Raw == "NaN":
		return ""
	}
	return value.Raw
}
