package submission_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/submission"
)

func TestModelSize(t *testing.T) {
	for parameters, want := range map[int64]string{
		23_572_403_200: "24B", 134_515_008: "135M", 81_912_576: "82M", 999_600_000: "1B", 8_030_261_248: "8B", 120_000: "120K", 1_026_000_000_000: "1T",
	} {
		assert.Equal(t, want, submission.ModelSize(parameters))
	}
}

func TestPacificDateFollowsSummerTime(t *testing.T) {
	for instant, want := range map[string]string{
		"2025-05-11T22:57:22Z": "2025-05-11", "2025-05-12T06:59:59Z": "2025-05-11", "2025-05-12T07:00:00Z": "2025-05-12", "2025-01-12T07:00:00Z": "2025-01-11",
	} {
		at, err := time.Parse(time.RFC3339, instant)
		require.NoError(t, err)
		assert.Equal(t, want, submission.PacificDate(at), instant)
	}
}
