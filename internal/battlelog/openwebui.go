package battlelog

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/rating"
	"github.com/tiltyard/tiltyard/internal/textfile"
)

const (
	maxSiblings = 1000
	// maxUnmirrored limits the Open WebUI battles that wait for a mirror image, at about 50 bytes each.
	maxUnmirrored = 2_000_000
)

// mirrors holds, for each result at each turn of a chat, how many more rows have told it from the side of
// the model with the lower index than from the other.
type mirrors map[[16]byte]int32

// isFeedback reports whether an object is a row of Open WebUI's feedback, whose data may be null.
func isFeedback(object gjson.Result, soFar Source) bool {
	data := object.Get("data")
	return data.Get("model_id").Exists() ||
		data.Exists() && !data.IsArray() && (soFar == OpenWebUI || object.Get("type").Str == "rating")
}

// addFeedbackObject reads a row of the JSON export.
func (r *Reader) addFeedbackObject(line int, object gjson.Result) error {
	data, meta := object.Get("data"), object.Get("meta")
	model, siblings := data.Get("model_id"), data.Get("sibling_model_ids")
	if model.Type == gjson.JSON {
		return textfile.LineFault(line, "has a list or an object for data.model_id.")
	}
	if text(siblings) != "" && !siblings.IsArray() {
		return textfile.LineFault(line, "has %s for data.sibling_model_ids, which must be a list.", quote(text(siblings)))
	}
	return r.addFeedback(line, &record{
		fieldModelID: text(model), fieldSiblings: text(siblings), fieldRating: text(data.Get("rating")),
		fieldUserID: text(object.Get("user_id")), fieldChatID: text(meta.Get("chat_id")), fieldMessageIndex: text(meta.Get("message_index")),
	})
}

// addFeedback adds a battle for each sibling of the rated reply.
func (r *Reader) addFeedback(line int, rec *record) error {
	siblings, err := splitSiblings(line, strings.TrimSpace(rec[fieldSiblings]))
	if err != nil {
		return err
	}
	if isBlank(rec[fieldRating]) {
		r.summary.Unpaired++
		return nil
	}
	outcome, ok := ratedOutcomes[parseNumber(rec[fieldRating])]
	// In a table, a row with neither a sibling nor a thumb is no feedback, but such as a row of totals.
	if !ok && (len(siblings) > 0 || r.names.inTable) {
		return textfile.LineFault(line, "has %s for the rating, which must be 1, -1 or 0.", quote(rec[fieldRating]))
	}
	if len(siblings) == 0 {
		r.summary.Unpaired++
		r.thumbs++
		return nil
	}
	e := entry{line: line, outcome: outcome, voter: r.voter(rec)}
	e.a, err = r.names.index(line, fieldModelID, rec[fieldModelID])
	if err != nil {
		return err
	}
	r.turnUnknown = r.turnUnknown || rec[fieldMessageIndex] == ""
	turn := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", rec[fieldUserID], rec[fieldChatID], rec[fieldMessageIndex]))
	for _, sibling := range siblings {
		e.b, err = r.names.index(line, fieldSiblings, sibling)
		if err != nil {
			return err
		}
		if err := r.addUnlessMirrored(turn, e); err != nil {
			return err
		}
	}
	return nil
}

var ratedOutcomes = map[float64]rating.Outcome{1: rating.OutcomeA, -1: rating.OutcomeB, 0: rating.OutcomeTie}

// splitSiblings reads a JSON list, or the names with semicolons between them that the CSV export has.
func splitSiblings(line int, cell string) ([]string, error) {
	var siblings []string
	valid := true
	switch {
	case strings.HasPrefix(cell, "["):
		valid = json.Valid([]byte(cell))
		gjson.Parse(cell).ForEach(func(_, sibling gjson.Result) bool {
			siblings, valid = append(siblings, text(sibling)), valid && sibling.Type != gjson.JSON
			return len(siblings) <= maxSiblings
		})
	case cell != "":
		siblings, valid = strings.SplitN(cell, ";", maxSiblings+1), cell[0] != '{'
	}
	if !valid {
		return nil, textfile.LineFault(line, "has %s for sibling_model_ids, which must be a list of names.", quote(cell)).
			WithHint("Write them as JSON, or with semicolons between them.")
	}
	if len(siblings) > maxSiblings {
		return nil, textfile.LineFault(line, "has more than %d siblings.", maxSiblings)
	}
	return siblings, nil
}

// addUnlessMirrored drops a battle that an earlier row told from the other side. Rows that disagree, as when both
// replies got a thumb up, are separate battles.
func (r *Reader) addUnlessMirrored(turn [sha256.Size]byte, e entry) error {
	if e.a == e.b {
		r.add(e)
		return nil
	}
	winner, side := map[rating.Outcome]int32{rating.OutcomeA: e.a, rating.OutcomeB: e.b, rating.OutcomeTie: -1}[e.outcome], int32(1)
	if e.a > e.b {
		side = -1
	}
	sum := sha256.Sum256(fmt.Appendln(turn[:], min(e.a, e.b), max(e.a, e.b), winner))
	key := [16]byte(sum[:16])
	if r.mirrors[key]*side < 0 {
		r.summary.Mirrored++
	} else {
		r.add(e)
	}
	r.mirrors[key] += side
	if r.mirrors[key] == 0 {
		delete(r.mirrors, key)
	}
	if len(r.mirrors) > maxUnmirrored {
		return fault.New(fault.LimitExceeded, "Line %d is past the limit of %d one-sided ratings in Open WebUI feedback.", e.line, maxUnmirrored)
	}
	return nil
}
