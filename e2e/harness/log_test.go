package harness

import (
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestErrorLinesAreFoundInBothLogFormats(t *testing.T) {
	var s Server
	s.ExpectError("no such table")
	for _, handler := range []slog.Handler{slog.NewTextHandler(&s.log, nil), slog.NewJSONHandler(&s.log, nil)} {
		log := slog.New(handler)
		log.Warn("harmless", "quoted", "time=now level=ERROR msg=none")
		log.Error("a request failed", "error", "no such table")
		log.Error("a sweep failed")
	}
	found := s.UnexpectedErrors()
	require.Len(t, found, 2)
	for _, line := range found {
		assert.Contains(t, line, "a sweep failed")
	}
}
