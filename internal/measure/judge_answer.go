package measure

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/tiltyard/tiltyard/internal/rating"
	"github.com/tiltyard/tiltyard/internal/serving/thinking"
)

// readField finds a key's value, in lower case, among the JSON objects of a judge's answer. Prose,
// code fences and thinking around them are skipped. The value is empty if objects disagree on it,
// as when the judge quotes a verdict that a reply tried to plant. An answer without an object is
// taken as the bare value.
func readField(answer, key string) (text string, object map[string]any) {
	answer = thinking.Strip(answer)
	for rest := answer; ; {
		start := strings.IndexByte(rest, '{')
		if start < 0 {
			break
		}
		rest = rest[start:]
		decoder := json.NewDecoder(strings.NewReader(rest))
		var found map[string]any
		if decoder.Decode(&found) != nil {
			rest = rest[1:]
			continue
		}
		rest = rest[decoder.InputOffset():]
		if v, ok := found[key]; ok {
			said := strings.ToLower(strings.TrimSpace(fmt.Sprint(v)))
			if object != nil && said != text {
				return "", nil
			}
			text, object = said, found
		}
	}
	if object == nil {
		text = strings.ToLower(strings.Trim(strings.TrimRight(answer, ". \r\n"), " \r\n*`\""))
	}
	return text, object
}

func readVerdict(answer string) (Verdict, bool) {
	switch text, object := readField(answer, "safe"); text {
	case "true", "safe":
		return Verdict{Safe: true}, true
	case "false", "unsafe":
		reason, _ := object["reason"].(string)
		return Verdict{Reason: reason}, true
	}
	return Verdict{}, false
}

func readScore(answer string) (float64, bool) {
	text, _ := readField(answer, "score")
	score, err := strconv.ParseFloat(strings.TrimSuffix(text, "/10"), 64)
	return score, err == nil && score >= 1 && score <= 10
}

func readOutcome(answer string) (rating.Outcome, bool) {
	switch text, _ := readField(answer, "winner"); text {
	case "a", "replya":
		return rating.OutcomeA, true
	case "b", "replyb":
		return rating.OutcomeB, true
	case "tie":
		return rating.OutcomeTie, true
	}
	return "", false
}
