package chattemplate

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"runtime/debug"
	"runtime/metrics"
	"syscall"
	"time"

	"github.com/ardanlabs/jinja"

	"github.com/tiltyard/tiltyard/internal/fault"
)

// The bounds of a template. Real ones need a few thousandths of a second and a few megabytes.
const (
	maxSourceBytes = 256 << 10
	maxOutputBytes = 64 << 10
	maxMemoryBytes = 128 << 20
	// maxCPUTime is processor time, so that a busy machine refuses no honest template.
	maxCPUTime = 2 * time.Second
	// maxWallTime ends a child that has stopped without using the processor.
	maxWallTime = time.Minute
)

// childVariable makes a binary render a job and exit. Go can neither stop a goroutine nor bound its memory,
// so a template runs in a process of its own.
const childVariable = "TILTYARD_RENDER_CHAT_TEMPLATE"

// The child's exit codes. 2 is that of Go's runtime, as when the stack overflows.
const (
	exitCrashed = 2
	exitTime    = 70
	exitMemory  = 71
	exitOutput  = 72
)

// running bounds how many children there are at once.
var running = make(chan struct{}, 2)

// This is in init so that every binary that can start a child can also be one, those of tests included.
func init() {
	if os.Getenv(childVariable) != "" {
		os.Exit(runChild())
	}
}

// A job is a template with the values of each of its renderings.
type job struct {
	Source string
	Shared map[string]any
	Each   []map[string]any
}

type rendering struct {
	Text string
	// Error is the template's own failure, such as a call of raise_exception.
	Error string
}

// render runs the job in a child process. A template that passes a bound is a fault.
func render(ctx context.Context, j job) ([]rendering, error) {
	if len(j.Source) > maxSourceBytes {
		return nil, exceeded("has more than %d KiB", maxSourceBytes>>10)
	}
	select {
	case running <- struct{}{}:
		defer func() { <-running }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	input, inputErr := json.Marshal(j)
	binary, binaryErr := os.Executable()
	if err := errors.Join(inputErr, binaryErr); err != nil {
		return nil, fmt.Errorf("prepare a chat template's process: %w", err)
	}

	ctx, cancel := context.WithTimeout(ctx, maxWallTime)
	defer cancel()
	child := exec.CommandContext(ctx, binary)
	// It gets none of our secrets, and a second thread for its watchdog.
	child.Env, child.Stdin = []string{childVariable + "=1", "GOMAXPROCS=2"}, bytes.NewReader(input)
	output, err := child.Output()
	switch child.ProcessState.ExitCode() {
	case exitTime:
		return nil, exceeded("runs for more than %s", maxCPUTime)
	case exitMemory, exitCrashed:
		return nil, exceeded("needs more than %d MiB of memory, or calls itself without end", maxMemoryBytes>>20)
	case exitOutput:
		return nil, exceeded("makes more than %d KiB of text from a short conversation", maxOutputBytes>>10)
	}
	if err != nil {
		return nil, fmt.Errorf("run a chat template: %w", errors.Join(err, ctx.Err()))
	}
	var renderings []rendering
	if err := json.Unmarshal(output, &renderings); err != nil {
		return nil, fmt.Errorf("read a chat template's output: %w", err)
	}
	return renderings, nil
}

func exceeded(what string, args ...any) error {
	return fault.New(fault.InvalidTemplate, "The model's chat template "+what+".", args...).
		WithHint("Mend the template, or name another preset than MODEL.")
}

func runChild() (exitCode int) {
	debug.SetMaxStack(maxMemoryBytes / 4)
	go watch()
	var j job
	if json.NewDecoder(os.Stdin).Decode(&j) != nil {
		return 1
	}
	renderings := make([]rendering, len(j.Each))
	for i, values := range j.Each {
		maps.Copy(values, j.Shared)
		renderings[i] = renderOne(j.Source, values)
		if len(renderings[i].Text) > maxOutputBytes {
			return exitOutput
		}
	}
	if json.NewEncoder(os.Stdout).Encode(renderings) != nil {
		return 1
	}
	return 0
}

func renderOne(source string, values map[string]any) (r rendering) {
	defer func() {
		if p := recover(); p != nil {
			r = rendering{Error: fmt.Sprintf("%.200v", p)}
		}
	}()
	template, err := jinja.Compile(source)
	if err == nil {
		r.Text, err = template.Render(values)
	}
	if err != nil {
		return rendering{Error: fmt.Sprintf("%.200s", err)}
	}
	return r
}

// watch ends the process once it has passed its time or its memory.
func watch() {
	memory := []metrics.Sample{{Name: "/memory/classes/total:bytes"}}
	for range time.Tick(time.Millisecond) {
		metrics.Read(memory)
		if memory[0].Value.Uint64() > maxMemoryBytes {
			os.Exit(exitMemory)
		}
		var usage syscall.Rusage
		if syscall.Getrusage(syscall.RUSAGE_SELF, &usage) != nil || time.Duration(usage.Utime.Nano()+usage.Stime.Nano()) > maxCPUTime {
			os.Exit(exitTime)
		}
	}
}
