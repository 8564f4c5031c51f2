package local

import (
	"context"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"go.yaml.in/yaml/v3"

	"github.com/tiltyard/tiltyard/gpu"
	"github.com/tiltyard/tiltyard/internal/serving"
	"github.com/tiltyard/tiltyard/internal/serving/enginelog"
)

// command says how to start an engine.
type command struct {
	// program is the executable with its subcommand.
	program []string
	args    []string
	env     []string
	// weights is the file in args, which error texts must not show.
	weights     string
	keyVariable string
	// address is where it will listen. If that is empty, it prints its address, and exits by itself
	// when its standard input closes.
	address string
}

func (r *Runtime) launchProcess(ctx context.Context, spec serving.Spec, shares []gpu.Share) (child, error) {
	weights, err := r.cfg.Store.Path(ctx, spec.Weights)
	if err != nil {
		return nil, err
	}
	cmd := r.builtInCommand(weights, builtInFlags(spec))
	if r.programFor(spec) == LlamaServer {
		cmd, err = r.llamaServerCommand(weights, spec, shares)
		if err != nil {
			return nil, err
		}
	}
	p, err := startProcess(ctx, cmd, r.cfg.Timing.Start)
	if err != nil {
		return nil, err
	}
	p.SetCache(spec.ContextTokens, 1)
	return p, nil
}

func (r *Runtime) builtInCommand(weights string, flags []string) command {
	return command{
		program: r.cfg.Command, weights: weights, keyVariable: serving.BuiltInKeyVariable,
		args: append([]string{"--model", weights, "--listen", "127.0.0.1:0", "--watch-stdin"}, flags...),
	}
}

// builtInFlags start with one thread, since others may be at work. Each use brings its share.
func builtInFlags(spec serving.Spec) []string { return spec.BuiltInFlags(1) }

func (r *Runtime) llamaServerCommand(weights string, spec serving.Spec, shares []gpu.Share) (command, error) {
	// llama-server names a port of its own choice only in a log line, so one is chosen for it.
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return command{}, err
	}
	defer listener.Close()
	port := strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	return command{
		program: []string{r.host.llamaServer}, weights: weights, keyVariable: serving.LlamaServerKeyVariable, address: listener.Addr().String(),
		args: slices.Concat([]string{"--model", weights, "--host", "127.0.0.1", "--port", port}, r.llamaServerFlags(spec), r.cardFlags(spec, shares)),
		env:  append(gpu.Environment(shares), serving.LlamaServerEnvironment()...),
	}, nil
}

// llamaServerThreads is half the budget for good: it cannot change their number, and a battle runs two.
func (r *Runtime) llamaServerThreads() int { return max(1, r.cfg.Threads/2) }

func (r *Runtime) llamaServerFlags(spec serving.Spec) []string {
	return spec.LlamaServerFlags(r.llamaServerThreads())
}

func (r *Runtime) cardFlags(spec serving.Spec, shares []gpu.Share) []string {
	if r.Vendor() == "" {
		return nil
	}
	var parts []string
	for _, bytes := range r.need(spec).Split(shares) {
		parts = append(parts, strconv.FormatInt(max(1, bytes>>20), 10))
	}
	flags := serving.LlamaServerDevices(r.Vendor(), len(shares))
	if len(shares) > 1 {
		flags = append(flags, "--split-mode", "layer", "--tensor-split", strings.Join(parts, ","))
	}
	return flags
}

// environment passes on only what finds programs and libraries or tunes them, so that no secret of the
// server reaches an engine, whatever its name.
func environment(extra []string) []string {
	kept := []string{
		"PATH=", "HOME=", "TMPDIR=", "LD_LIBRARY_PATH=", "DYLD_LIBRARY_PATH=", "DYLD_FALLBACK_LIBRARY_PATH=", "GOCOVERDIR=", "GORACE=",
		"GODEBUG=", "GGML_", "CUDA_CACHE_", "ROCM_PATH=", "ROCBLAS_", "HSA_",
	}
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return !slices.ContainsFunc(kept, func(prefix string) bool { return strings.HasPrefix(entry, prefix) })
	})
	// A failed assertion would otherwise start a debugger, whose output buries the cause.
	return append(append(env, "GGML_NO_BACKTRACE=1"), extra...)
}

// Render implements serving.Runtime.
func (r *Runtime) Render(_ context.Context, spec serving.Spec) (string, error) {
	program, flags, device := "tiltyard engine", builtInFlags(spec), "CPU"
	if r.programFor(spec) == LlamaServer {
		program, flags = string(LlamaServer), r.llamaServerFlags(spec)
	}
	if r.Vendor() != "" {
		device = string(r.Vendor()) + " GPU"
	}
	need := r.need(spec)
	size := func(bytes int64) string { return humanize.IBytes(uint64(bytes)) }
	text, err := yaml.Marshal(struct{ Name, Runtime, Device, Command, Weights, Memory string }{
		Name: spec.Name, Runtime: "local", Device: device,
		Command: program + " --model " + enginelog.ShownWeights + " " + strings.Join(flags, " "),
		Weights: "sha256:" + spec.Weights.SHA256,
		Memory:  fmt.Sprintf("%s (weights %s, cache %s, buffers %s)", size(need.Total()), size(need.Weights), size(need.Cache), size(need.Work)),
	})
	return string(text), err
}
