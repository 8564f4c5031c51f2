package gpu

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/tiltyard/tiltyard/internal/recovery"
)

// Probe looks at the machine. The zero value looks at the real one.
type Probe struct {
	// Run returns a program's standard output, or exec.ErrNotFound if it is not installed.
	Run func(ctx context.Context, program string, args ...string) ([]byte, error)
	// LookupEnv reads the visibility variables.
	LookupEnv func(name string) (string, bool)
	// CUDAOrder returns the names of all NVIDIA cards as CUDA numbers them by default, the fastest first. It is
	// called only where the meaning of an index in CUDA_VISIBLE_DEVICES depends on that.
	CUDAOrder func() ([]string, error)
	// Root is the file system that holds proc and sys.
	Root fs.FS
	// Timeout limits each run of a vendor's tool, which hangs when its driver does. The default is 10 s.
	Timeout time.Duration
}

// Cards returns the visible cards of one vendor, NVIDIA's before AMD's. A machine with neither tool
// has no cards and no error. An error tells the operator what was left out, and may come beside cards.
func (p Probe) Cards(ctx context.Context) ([]Device, error) {
	cards, err := p.nvidia(ctx)
	if len(cards) == 0 {
		var amdErr error
		cards, amdErr = p.amd(ctx)
		err = errors.Join(err, amdErr)
	}
	for i := range cards {
		cards[i].Reserve = defaultReserve(cards[i].Total)
	}
	return cards, err
}

// run does not wait for a tool that has timed out, since one that is stuck in its driver cannot be killed.
func (p Probe) run(ctx context.Context, program string, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(p.Timeout, 10*time.Second))
	defer cancel()
	run := p.Run
	if run == nil {
		run = runProgram
	}
	var output []byte
	done := make(chan error, 1)
	go func() {
		done <- recovery.Call(func() (err error) {
			output, err = run(ctx, program, args...)
			return err
		})
	}()
	select {
	case err := <-done:
		if err != nil {
			return nil, fmt.Errorf("%s failed: %w", program, err)
		}
		return output, nil
	case <-ctx.Done():
		return nil, fmt.Errorf("%s did not answer in time: %w", program, ctx.Err())
	}
}

func runProgram(ctx context.Context, program string, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.WaitDelay = time.Second
	output, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		// nvidia-smi complains on its standard output.
		return nil, fmt.Errorf("%w: %.300s", err, bytes.Join(bytes.Fields(append(output, exit.Stderr...)), []byte(" ")))
	}
	return output, err
}

func unlessMissing(err error) error {
	if errors.Is(err, exec.ErrNotFound) {
		return nil
	}
	return err
}

func (p Probe) lookupEnv(name string) (string, bool) {
	if p.LookupEnv == nil {
		return os.LookupEnv(name)
	}
	return p.LookupEnv(name)
}

// visible applies a visibility variable as the vendors' libraries do: unset shows all, and the list
// ends at the first entry that names nothing. set reports whether the variable was there.
func visible[T any](p Probe, variable string, all []T, names func(i int, entry string) bool) (shown []T, set bool) {
	list, set := p.lookupEnv(variable)
	if !set {
		return all, false
	}
	taken := map[int]bool{}
	for entry := range strings.SplitSeq(list, ",") {
		entry, before := strings.TrimSpace(entry), len(shown)
		for i, device := range all {
			if entry != "" && !taken[i] && names(i, entry) {
				shown, taken[i] = append(shown, device), true
			}
		}
		if len(shown) == before {
			break
		}
	}
	return shown, true
}
