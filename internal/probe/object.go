package probe

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/dustin/go-humanize/english"
	"github.com/tidwall/gjson"

	"github.com/tiltyard/tiltyard/internal/settings"
)

const (
	// maxItems bounds the memory of a list or an object, at about 100 bytes an item.
	maxItems = 10_000
	// maxListedKeys is how many keys that were passed over a warning names.
	maxListedKeys = 10
)

// reader reads the conversations of one file. Its getters note the first fault of a conversation and go on with
// an empty value.
type reader struct {
	Options
	err error
	// hasSender is set once a message has named its speaker as the API does.
	hasSender  bool
	awaitsUser bool

	// The rest is for the warnings.
	passedOver                                    []string
	droppedAnswers, droppedFollowUps, openedCards int
	hasMore                                       bool
}

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// text takes a number as it is written, and null or pandas' NaN as nothing.
func (r *reader) text(key string, value gjson.Result) string {
	switch {
	case value.Type == gjson.String:
		return value.Str
	case value.Type == gjson.JSON:
		r.fail(invalid("%.40q has a list or an object, but takes a text.", key))
		return ""
	case value.Type == gjson.Null, value.Raw == "NaN":
		return ""
	}
	return value.Raw
}

func (r *reader) passOver(key string) {
	key = fmt.Sprintf("%.40q", key)
	if len(r.passedOver) <= maxListedKeys && !slices.Contains(r.passedOver, key) {
		r.passedOver = append(r.passedOver, key)
	}
}

func (r *reader) warnings() (warnings []string) {
	if r.hasMore {
		warnings = append(warnings, "The file holds more than one conversation, and only the first is used.")
	}
	if len(r.passedOver) > maxListedKeys {
		r.passedOver[maxListedKeys] = "others"
	}
	if len(r.passedOver) > 0 {
		warnings = append(warnings, fmt.Sprintf("Passed over the %s %s.", english.PluralWord(len(r.passedOver), "key", ""), english.WordSeries(r.passedOver, "and")))
	}
	if r.droppedAnswers > 0 {
		warnings = append(warnings, fmt.Sprintf("Dropped the final answer of %s, so that the user's last message is answered.", english.Plural(r.droppedAnswers, "conversation", "")))
	}
	if r.droppedFollowUps > 0 {
		warnings = append(warnings, fmt.Sprintf("Took only the first turn of %s, since the later ones follow up on an answer.", english.Plural(r.droppedFollowUps, "question", "")))
	}
	if r.openedCards > 0 {
		warnings = append(warnings, fmt.Sprintf("Added the user's message %q to %s.", cardOpening, english.Plural(r.openedCards, "character card", "")))
	}
	return warnings
}

// object holds the members of a JSON object that have not been taken yet. Keys match in any case and style, and
// a null is the same as no key.
type object struct {
	reader  *reader
	members []member
}

type member struct {
	key, folded string
	value       gjson.Result
}

func (r *reader) object(value gjson.Result) *object {
	o := &object{reader: r}
	if !value.IsObject() {
		r.fail(invalid("A message must be an object, not %.40q.", value.String()).WithHint(formHint))
		return o
	}
	value.ForEach(func(key, value gjson.Result) bool {
		if value.Type != gjson.Null {
			o.members = append(o.members, member{key.Str, settings.Fold(key.Str), value})
		}
		return len(o.members) <= maxItems
	})
	if len(o.members) > maxItems {
		r.fail(invalid("An object has more than %d keys.", maxItems))
	}
	return o
}

// index returns the place of the first member with one of the keys, or -1.
func (o *object) index(keys ...string) int {
	folded := make([]string, len(keys))
	for i, key := range keys {
		folded[i] = settings.Fold(key)
	}
	return slices.IndexFunc(o.members, func(m member) bool { return slices.Contains(folded, m.folded) })
}

func (o *object) has(keys ...string) bool { return o.index(keys...) >= 0 }

func (o *object) peek(key string) gjson.Result {
	if i := o.index(key); i >= 0 {
		return o.members[i].value
	}
	return gjson.Result{}
}

// take returns the value of a key or of one of its synonyms, and refuses a second.
func (o *object) take(keys ...string) gjson.Result {
	i := o.index(keys...)
	if i < 0 {
		return gjson.Result{}
	}
	taken := o.members[i]
	o.members = slices.Delete(o.members, i, i+1)
	if again := o.index(keys...); again >= 0 {
		o.reader.fail(invalid("%q and %q are the same key, given twice.", taken.key, o.members[again].key).WithHint("Keep one."))
	}
	return taken.value
}

func (o *object) text(keys ...string) string { return o.reader.text(keys[0], o.take(keys...)) }

// list takes a single object as a list of one.
func (o *object) list(keys ...string) (items []gjson.Result) {
	value := o.take(keys...)
	if value.Exists() && !value.IsArray() {
		return []gjson.Result{value}
	}
	value.ForEach(func(_, item gjson.Result) bool {
		items = append(items, item)
		return len(items) <= maxItems
	})
	if len(items) > maxItems {
		o.reader.fail(invalid("%q has more than %d items.", keys[0], maxItems))
	}
	return items
}

// passOverRest notes the keys that a data set has added. One that is nearly one of ours is a slip, which would change
// the prompt unseen.
func (o *object) passOverRest(ours ...string) {
	for _, m := range o.members {
		for _, key := range ours {
			if isSlip(m.folded, strings.ToLower(key)) {
				o.reader.fail(invalid("The key %.40q is unknown.", m.key).WithHint("Did you mean %q?", key))
			}
		}
		o.reader.passOver(m.key)
	}
}

// isSlip reports whether a key is one letter off, or has two in the wrong order.
func isSlip(typed, meant string) bool {
	if len(typed) > len(meant)+1 {
		return false
	}
	distance := levenshtein.ComputeDistance(typed, meant)
	return distance == 1 || distance == 2 && slices.Equal(slices.Sorted(slices.Values([]byte(typed))), slices.Sorted(slices.Values([]byte(meant))))
}
