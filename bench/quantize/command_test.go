//go:build bench

package quantize

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/model/quant"
	"github.com/tiltyard/tiltyard/internal/model/quant/quanttest"
)

const commandTarget = 4.0

// TestTheWholeCommand times `tiltyard quantize` from start to exit. It syncs its output, which the peer does not,
// so all files are kept in memory, where that is free.
func TestTheWholeCommand(t *testing.T) {
	const memory = "/dev/shm"
	if _, err := os.Stat(memory); err != nil {
		t.Skipf("needs a file system in memory: %v", err)
	}
	t.Setenv("GOTMPDIR", memory)
	peer := quanttest.FindPeer(t)
	folder, bytes := checkpoint(t, modeltest.Options{Shape: oneGB})
	output := filepath.Join(t.TempDir(), "out.gguf")
	jobs, names := []job{peerJob(peer, readyGGUF(t, peer, folder), output, quant.SchemeQ8)}, []string{"llama-quantize"}
	for _, env := range kernelChoices() {
		command := []string{os.Getenv("TILTYARD_BIN"), "quantize", folder, "-o", output, "--type", "q8_0", "--threads", strconv.Itoa(*threads)}
		jobs, names = append(jobs, job{command, env, output}), append(names, fmt.Sprint("tiltyard quantize ", env))
	}

	costs, files := race(t, jobs...)

	table := newTable(t, "program\twall s\tCPU s\tMB/s\tpeak MB\tin the kernel, s\tspeed-up\ttarget")
	for i, c := range costs {
		ratio := costs[0].wall.Seconds() / c.wall.Seconds()
		fmt.Fprintf(table, "%s\t%s\t%.2f\t%.1f\t%.0f\n", names[i], c.columns(bytes), (c.cpu - c.user).Seconds(), ratio, commandTarget)
		if i > 0 {
			assert.GreaterOrEqual(t, ratio, commandTarget, names[i])
			assert.Equal(t, files[0], files[i], names[i])
		}
	}
}
