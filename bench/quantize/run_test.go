//go:build bench

package quantize

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/convert"
	"github.com/tiltyard/tiltyard/internal/model/quant"
	"github.com/tiltyard/tiltyard/internal/model/quant/quanttest"
)

// childWord makes the test binary convert a model, so that its time and memory are a process's, like the peer's.
const childWord = "convert"

// The child's environment may name an adapter to merge, and may have the shards read as a download is.
const adapterVariable, streamVariable = "BENCH_ADAPTER", "BENCH_STREAM"

func TestMain(m *testing.M) {
	if len(os.Args) != 6 || os.Args[1] != childWord {
		os.Exit(m.Run())
	}
	if err := child(os.Args[2], os.Args[3], os.Args[4], os.Args[5]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Print(quant.Kernel())
}

// child takes the arguments of llama-quantize. Like it, it neither hashes nor syncs.
func child(folder, output, scheme, threadCount string) error {
	n, err := strconv.Atoi(threadCount)
	if err != nil {
		return err
	}
	plan, err := inspect(context.Background(), folder)
	if err != nil {
		return err
	}
	file, err := os.Create(output)
	if err != nil {
		return err
	}
	_, err = plan.Write(context.Background(), file, convert.Options{Scheme: quant.Scheme(scheme), Threads: n})
	return errors.Join(err, file.Close())
}

func inspect(ctx context.Context, folder string) (*convert.Plan, error) {
	var source model.Source = model.Dir(folder)
	if os.Getenv(streamVariable) != "" {
		source = streamed{source}
	}
	if os.Getenv(adapterVariable) == "" {
		return convert.Inspect(ctx, source)
	}
	adapter, err := convert.ReadAdapter(ctx, model.Dir(os.Getenv(adapterVariable)))
	if err != nil {
		return nil, err
	}
	return adapter.Inspect(ctx, source)
}

// streamed hides that its files could be read anywhere.
type streamed struct{ model.Source }

func (s streamed) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	file, err := s.Source.Open(ctx, name)
	return struct{ io.ReadCloser }{file}, err
}

// job is a command, with more variables for its environment, and the file that it writes.
type job struct {
	command, env []string
	output       string
}

func ourJob(folder, output string, scheme quant.Scheme, env ...string) job {
	return job{[]string{os.Args[0], childWord, folder, output, string(scheme), strconv.Itoa(*threads)}, env, output}
}

func peerJob(peer quanttest.Peer, input, output string, scheme quant.Scheme) job {
	return job{command: []string{string(peer), input, output, string(scheme), strconv.Itoa(*threads)}, output: output}
}

// cost is what a job took from start to exit.
type cost struct {
	wall, cpu time.Duration
	// user is the part of cpu outside the kernel, and read the bytes that came from the disk.
	user    time.Duration
	read    int64
	memory  int64
	printed string
}

// run leaves the output in place. An earlier one is removed before the clock starts.
func (j job) run(t *testing.T) cost {
	t.Helper()
	require.NoError(t, os.RemoveAll(j.output))
	cmd := exec.CommandContext(t.Context(), j.command[0], j.command[1:]...)
	cmd.Env = append(os.Environ(), j.env...)
	start := time.Now()
	printed, err := cmd.CombinedOutput()
	wall := time.Since(start)
	require.NoError(t, err, "%s", printed)
	state := cmd.ProcessState
	usage := state.SysUsage().(*syscall.Rusage)
	memory := usage.Maxrss
	if runtime.GOOS == "linux" {
		memory <<= 10
	}
	return cost{wall, state.UserTime() + state.SystemTime(), state.UserTime(), usage.Inblock * 512, memory, string(printed)}
}

// with returns the better figures of two runs, but the worse memory.
func (c cost) with(other cost) cost {
	if c.wall == 0 {
		return other
	}
	return cost{
		min(c.wall, other.wall), min(c.cpu, other.cpu), min(c.user, other.user), min(c.read, other.read),
		max(c.memory, other.memory), other.printed,
	}
}
