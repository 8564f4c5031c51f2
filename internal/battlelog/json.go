package battlelog

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tiltyard/tiltyard/internal/textfile"
)

// maxKnownSpellings is how many spellings of keys, and of winners, a reader remembers the meaning of.
const maxKnownSpellings = 1000

// jsonReader reads objects, in arrays or one after another.
type jsonReader struct {
	log     *Reader
	objects *textfile.Objects
	keys    map[string]field
	record  record
}

func (j *jsonReader) read() error {
	next, err := j.objects.Next()
	if err != nil {
		return err
	}
	line, object := next.Line, gjson.Parse(next.JSON)
	var present, twice, notText fieldSet
	j.record = record{}
	object.ForEach(func(key, value gjson.Result) bool {
		f := j.field(key.Str)
		if f == unknownField {
			return true
		}
		twice |= present & setOf(f)
		present |= setOf(f)
		if value.Type == gjson.JSON && f != fieldSiblings {
			notText |= setOf(f)
		}
		j.record[f] = text(value)
		return true
	})
	l := layoutFor(present)
	switch {
	case l == nil && isFeedback(object, j.log.summary.Source):
		j.log.summary.Source = OpenWebUI
		return j.log.addFeedbackObject(line, object)
	case l == nil:
		if missing, matched := missingFields(present); matched > 0 {
			return textfile.LineFault(line, "lacks %s.", missing).WithHint(layoutHint)
		}
		return textfile.LineFault(line, "has an object that is neither a battle nor Open WebUI feedback.").WithHint(layoutHint)
	case twice&l.needs != 0:
		return textfile.LineFault(line, "has more than one key for %s.", twice&l.needs)
	case notText&l.needs != 0:
		return textfile.LineFault(line, "has a list or an object for %s.", notText&l.needs).
			WithHint("Write one object for each battle, as pandas does with orient=\"records\".")
	}
	j.log.summary.Source = l.source
	return j.log.addRecord(line, l, &j.record)
}

func (j *jsonReader) field(key string) field {
	f, ok := j.keys[key]
	if ok {
		return f
	}
	f = fieldNamed(key)
	if len(j.keys) < maxKnownSpellings && len(key) <= MaxNameBytes {
		j.keys[strings.Clone(key)] = f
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
