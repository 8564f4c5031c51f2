package battlelog

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tiltyard/tiltyard/internal/fault"
)

// maxUnmirrored limits the Open WebUI battles that wait for a mirror image, at about 50 bytes each.
const maxUnmirrored = 2_000_000

// mirrors holds, for each result at each turn of a chat, how many more rows have told it from the side of
// the model with the lower index than from the other.
type mirrors map[[16]byte]int32

// isFeedback reports whether an object is a row of Open WebUI's feedback, whose data may be null.
func isFeedback(object gjson.Result, soFar Source) bool {
	data := object.Get("data")
	return data.Get("model_id").Exists() ||
		data.Exists() && !data.IsArray() && (soFar == OpenWebUI || object.Get("type").Str == "rating")
}

// addFeedback adds a battle for each sibling of the rated reply.
func (j *jsonReader) addFeedback(line int, object gjson.Result) (err error) {
	data := object.Get("data")
	rating, siblings := text(data.Get("rating")), data.Get("sibling_model_ids")
	if strings.TrimSpace(rating) == "" || text(siblings) == "" || siblings.IsArray() && !siblings.Get("0").Exists() {
		j.log.summary.Unpaired++
		return nil
	}
	if !siblings.IsArray() {
		return lineFault(line, "has %s for data.sibling_model_ids, which must be a list.", quote(text(siblings)))
	}
	e := entry{line: line, voter: text(object.Get("user_id"))}
	switch parseNumber(rating) {
	case 1:
		e.outcome = AWins
	case -1:
		e.outcome = BWins
	case 0:
		e.outcome = Tie
	default:
		return lineFault(line, "has %s for data.rating, which must be 1, -1 or 0.", quote(rating))
	}
	if e.a, err = j.feedbackName(line, "data.model_id", data.Get("model_id")); err != nil {
		return err
	}
	meta := object.Get("meta")
	turn := sha256.Sum256(fmt.Appendf(nil, "%q %q %q",
		text(object.Get("user_id")), text(meta.Get("chat_id")), text(meta.Get("message_index"))))
	siblings.ForEach(func(_, sibling gjson.Result) bool {
		if e.b, err = j.feedbackName(line, "data.sibling_model_ids", sibling); err == nil {
			err = j.addUnlessMirrored(turn, e)
		}
		return err == nil
	})
	return err
}

func (j *jsonReader) feedbackName(line int, field string, value gjson.Result) (int32, error) {
	if value.Type == gjson.JSON {
		return 0, lineFault(line, "has a list or an object for a name in %s.", field)
	}
	return j.log.names.index(line, field, []byte(text(value)))
}

// addUnlessMirrored drops a battle that an earlier row told from the other side. Rows that disagree, as when both
// replies got a thumb up, are separate battles.
func (j *jsonReader) addUnlessMirrored(turn [sha256.Size]byte, e entry) error {
	const maxSiblings = 1000
	if len(j.log.queue) == maxSiblings {
		return lineFault(e.line, "has more than %d siblings.", maxSiblings)
	}
	if e.a == e.b {
		j.log.add(e)
		return nil
	}
	winner, side := map[Outcome]int32{AWins: e.a, BWins: e.b, Tie: -1}[e.outcome], int32(1)
	if e.a > e.b {
		side = -1
	}
	sum := sha256.Sum256(fmt.Appendln(turn[:], min(e.a, e.b), max(e.a, e.b), winner))
	key := [16]byte(sum[:16])
	if j.mirrors[key]*side < 0 {
		j.log.summary.Mirrored++
	} else {
		j.log.add(e)
	}
	if j.mirrors[key] += side; j.mirrors[key] == 0 {
		delete(j.mirrors, key)
	}
	if len(j.mirrors) > maxUnmirrored {
		return fault.New(fault.LimitExceeded, "Line %d is past the limit of %d one-sided ratings in Open WebUI feedback.", e.line, maxUnmirrored)
	}
	return nil
}
