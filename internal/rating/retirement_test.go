package rating_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/rating"
)

func TestBar(t *testing.T) {
	t.Parallel()
	bar, _ := rating.Bar([]float64{1100, 900, 1000})
	assert.InDelta(t, 950, bar, 1e-9)
	bar, _ = rating.Bar([]float64{1000})
	assert.Equal(t, 990.0, bar)
	_, ok := rating.Bar(nil)
	assert.False(t, ok)
}

func TestRetirementSurvivesStorageAndRestarts(t *testing.T) {
	t.Parallel()
	var r rating.Retirement
	assert.Equal(t, 1.0, r.Evidence())
	r.Observe(1000, 1000, 0)
	afterOneLoss := r
	assert.InDelta(t, 1+0.5*1.575/6, r.Evidence(), 1e-12)
	assert.False(t, r.Due())

	for range rating.RestartEvery - 1 {
		r.Observe(1400, 1000, 0)
	}
	assert.True(t, r.Due())
	text, err := json.Marshal(r)
	require.NoError(t, err)
	var stored rating.Retirement
	require.NoError(t, json.Unmarshal(text, &stored))
	assert.Equal(t, r, stored)

	stored.Observe(1000, 1000, 0)
	assert.Equal(t, afterOneLoss, stored)
}
