package run

import (
	"encoding/base64"
	"strconv"
	"strings"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/internal/fault"
)

// Cursor marks an event's place in its run's log.
func Cursor(e *ent.RunEvent) string {
	return base64.RawURLEncoding.EncodeToString([]byte(e.RunID + ":" + strconv.Itoa(e.Number)))
}

// parseCursor returns the number of the event that a cursor marks, or 0 for an empty cursor.
func parseCursor(cursor string, r *ent.PipelineRun) (int, error) {
	if cursor == "" {
		return 0, nil
	}
	text, decodeErr := base64.RawURLEncoding.DecodeString(cursor)
	digits, sameRun := strings.CutPrefix(string(text), r.ID+":")
	number, numberErr := strconv.Atoi(digits)
	if decodeErr != nil || numberErr != nil || !sameRun || number < 1 || number > r.LastEvent {
		return 0, fault.New(fault.InvalidInput, "The cursor marks no event of this run.").
			WithHint("Pass the cursor of the last event that you received, or none to start from the first.").At("after")
	}
	return number, nil
}
