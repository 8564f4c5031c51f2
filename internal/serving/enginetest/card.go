package enginetest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
)

// SimulatedCard is the name of the GPU that SimulateCard shows.
const SimulatedCard = "Simulated GPU"

// The wrapper lists a card as a CUDA build does, and otherwise notes its process and becomes the real program without --device.
const llamaServerOnCard = `#!/bin/sh
if [ "$1" = --list-devices ]; then
	printf 'Available devices:\n  CUDA0: %[3]s (16384 MiB, 16384 MiB free)\n'
	exit
fi
for arg do
	shift
	case "$previous$arg" in --device*) ;; *) set -- "$@" "$arg" ;; esac
	previous=$arg
	[ "$previous" = --device ] || previous=
done
echo $$ >> %[1]q/processes
exec %[2]q "$@"
`

// The driver counts the resident memory of those processes as used.
const driverOfCard = `#!/bin/sh
used=0
while read -r pid; do
	[ -r "/proc/$pid/status" ] || continue
	while read -r name kib _; do
		[ "$name" != VmRSS: ] || used=$((used + kib / 1024))
	done < "/proc/$pid/status"
done < %[1]q/processes
echo 'index, uuid, name, memory.total [MiB], memory.free [MiB], mig.mode.current'
echo "0, GPU-simulated, %[3]s, 16384 MiB, $((16384 - used)) MiB, Disabled"
`

// SimulateCard returns a folder with an nvidia-smi and a llama-server, which on the PATH make a machine with
// one GPU. The real llama-server does the work, on the CPU. It skips the test when that is absent.
func SimulateCard(t testing.TB) (folder string) {
	t.Helper()
	program, err := exec.LookPath("llama-server")
	if err != nil || runtime.GOOS != "linux" {
		t.Skipf("needs llama-server on Linux: %v", err)
	}
	folder = t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(folder, "processes"), nil, 0o600))
	for name, script := range map[string]string{"llama-server": llamaServerOnCard, "nvidia-smi": driverOfCard} {
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), fmt.Appendf(nil, script, folder, program, SimulatedCard), 0o700))
	}
	return folder
}
