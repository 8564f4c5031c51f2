//go:build race

package harness

import (
	"debug/buildinfo"
	"fmt"
	"os"
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// TestMain lets this binary stand in for a server that has a race.
func TestMain(m *testing.M) {
	if len(os.Args) < 2 || os.Args[1] != "serve" {
		os.Exit(m.Run())
	}
	shared, done := 0, make(chan struct{})
	go func() {
		shared++
		close(done)
	}()
	shared++
	<-done
	fmt.Println("Tiltyard is at nowhere")
}

// failures keeps a test's errors to itself.
type failures struct {
	testing.TB
	messages string
}

func (f *failures) Errorf(format string, args ...any) { f.messages += fmt.Sprintf(format, args...) }

func TestARaceInTheServerFailsItsTest(t *testing.T) {
	self, err := os.Executable()
	require.NoError(t, err)
	t.Setenv("TILTYARD_BIN", self)
	var inner failures
	t.Run("racy", func(t *testing.T) {
		inner.TB = t
		Start(&inner)
	})
	assert.Contains(t, inner.messages, "DATA RACE")
}

func TestTheServerIsBuiltWithTheDetector(t *testing.T) {
	info, err := buildinfo.ReadFile(Binary(t))
	require.NoError(t, err)
	assert.Contains(t, info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
