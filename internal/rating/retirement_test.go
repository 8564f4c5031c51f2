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

func TestWeaknessStaysFiniteAndSurvivesStorage(t *testing.T) {
	t.Parallel()
	var w rating.Weakness
	assert.Equal(t, 1.0, w.Evidence())
	w.Add(rating.Shortfall(1000, 1000, 0))
	assert.InDelta(t, 1+0.5*1.575/6, w.Evidence(), 1e-12)

	for range rating.RestartEvery - 1 {
		w.Add(rating.Shortfall(1400, 1000, 0))
	}
	assert.Greater(t, w.Evidence(), rating.RetireAt)
	text, err := json.Marshal(w)
	require.NoError(t, err)
	var stored rating.Weakness
	require.NoError(t, json.Unmarshal(text, &stored))
	assert.Equal(t, w, stored)
}
