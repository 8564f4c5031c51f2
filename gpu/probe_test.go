package gpu

import (
	"context"
	"errors"
	"os/exec"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// machine answers a program and its first argument from outputs, and has nothing else installed.
func machine(outputs, env map[string]string) Probe {
	return Probe{
		Run: func(_ context.Context, program string, args ...string) ([]byte, error) {
			if output, ok := outputs[program+" "+args[0]]; ok {
				return []byte(output), nil
			}
			return nil, exec.ErrNotFound
		},
		LookupEnv: func(name string) (string, bool) {
			value, ok := env[name]
			return value, ok
		},
	}
}

func selectors(cards []Device) (names []string) {
	for _, card := range cards {
		names = append(names, card.Selector)
	}
	return names
}

func TestNoToolMeansNoCards(t *testing.T) {
	t.Parallel()
	cards, err := machine(nil, nil).Cards(t.Context())
	require.NoError(t, err)
	assert.Empty(t, cards)
}

func TestHungToolIsAbandoned(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		stuck := make(chan struct{})
		defer close(stuck)
		cards, err := Probe{Run: func(context.Context, string, ...string) ([]byte, error) {
			<-stuck
			return nil, errors.New("too late")
		}}.Cards(t.Context())
		require.ErrorContains(t, err, "nvidia-smi did not answer in time")
		assert.Empty(t, cards)
	})
}

func TestFailingToolIsQuoted(t *testing.T) {
	t.Parallel()
	_, err := Probe{}.run(t.Context(), "sh", "-c", "echo Driver/library version mismatch; exit 18")
	require.ErrorContains(t, err, "exit status 18: Driver/library version mismatch")
}

func TestEnvironment(t *testing.T) {
	t.Parallel()
	two := func(vendor Vendor) []Share {
		return []Share{{Device: Device{Vendor: vendor, Selector: "2"}}, {Device: Device{Vendor: vendor, Selector: "0"}}}
	}
	assert.Equal(t, []string{"CUDA_DEVICE_ORDER=PCI_BUS_ID", "CUDA_VISIBLE_DEVICES=2,0"}, Environment(two(NVIDIA)))
	assert.Equal(t, []string{"ROCR_VISIBLE_DEVICES=2,0"}, Environment(two(AMD)))
	assert.Contains(t, Environment(two("")), "CUDA_VISIBLE_DEVICES=")
}
