package main

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tiltyard/tiltyard/internal/preference"
)

func TestProgressIsToldNowAndThenAtThePresentPace(t *testing.T) {
	var lines strings.Builder
	clock := time.Unix(0, 0)
	progress := progressLines(&lines, func() time.Time { return clock })
	for done := 1; done <= 1025; done++ {
		// The first thousand are cached.
		if done > 1000 {
			clock = clock.Add(time.Second)
		}
		progress(preference.Progress{Stage: preference.Reading, Done: done, Total: 1025})
	}
	progress(preference.Progress{Stage: preference.Fitting, Done: 1, Total: 6})
	assert.Equal(t, 2, strings.Count(lines.String(), "\n"))
	assert.Contains(t, lines.String(), "Read 1,020 of 1,025 pairs, about 5s to go.\n")
}
