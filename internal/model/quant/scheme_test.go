package quant_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model/quant"
)

func TestParseScheme(t *testing.T) {
	t.Parallel()
	_, err := quant.ParseScheme("q4_0")
	require.True(t, fault.Is(err, fault.InvalidInput))
	require.ErrorContains(t, err, `"q4_0"`)
	for _, want := range quant.Schemes() {
		require.Contains(t, fault.As(err).Hint, string(want))
		got, err := quant.ParseScheme(" " + strings.ToLower(string(want)) + "\n")
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
}

func TestDefaultSchemeChangesAtThreeBillion(t *testing.T) {
	t.Parallel()
	require.Equal(t, quant.SchemeQ8, quant.DefaultScheme(3e9-1))
	require.Equal(t, quant.SchemeQ4KM, quant.DefaultScheme(3e9))
}
