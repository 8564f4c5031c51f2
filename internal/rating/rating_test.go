package rating_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tiltyard/tiltyard/internal/rating"
)

func TestLengthBucket(t *testing.T) {
	t.Parallel()
	for lengths, want := range map[[2]int]int{{0, 0}: 0, {100, 100}: 0, {300, 100}: 5, {5000, 0}: rating.MaxBucket, {-1, 0}: 0} {
		assert.Equal(t, want, rating.LengthBucket(lengths[0], lengths[1]))
		assert.Equal(t, -want, rating.LengthBucket(lengths[1], lengths[0]))
	}
}

func TestWinRatio(t *testing.T) {
	t.Parallel()
	assert.Equal(t, 0.515, rating.Record{Wins: 2884, Losses: 5600 - 2884}.WinRatio())
	assert.Equal(t, 0.75, rating.Record{Wins: 1, Ties: 1}.WinRatio())
	assert.Zero(t, rating.Record{}.WinRatio())
}
