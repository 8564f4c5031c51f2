package local

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"

	"github.com/tiltyard/tiltyard/gpu"
	"github.com/tiltyard/tiltyard/internal/serving"
)

const releasesPage = "https://github.com/ggml-org/llama.cpp/releases"

// host is what was found and chosen at the start.
type host struct {
	program Program
	// llamaServer is the path of that program, where it may be used.
	llamaServer string
	cpu         string
	// devices are the cards in use, or else the RAM, with the operator's limits.
	devices []gpu.Device
	read    func(context.Context) ([]gpu.Device, error)
}

func (h host) vendor() gpu.Vendor { return h.devices[0].Vendor }

// Inspect returns the program and the devices that a runtime with default settings would use, and its notices.
func Inspect(ctx context.Context) (Program, []gpu.Device, []string, error) {
	h, notices, err := inspectHost(ctx, Config{Program: Auto})
	return h.program, h.devices, notices, err
}

func inspectHost(ctx context.Context, cfg Config) (h host, notices []string, err error) {
	if cfg.Probe.CUDAOrder == nil {
		// The first look at the cards asks, while ctx lives. Later ones remember.
		cfg.Probe.CUDAOrder = sync.OnceValues(func() ([]string, error) { return cudaOrder(ctx) })
	}
	h = host{program: BuiltIn, cpu: runtime.GOARCH, read: cfg.Probe.Cards}
	if processors, _ := cpu.InfoWithContext(ctx); len(processors) > 0 {
		h.cpu = cmp.Or(processors[0].ModelName, h.cpu)
	}
	if cfg.Program != BuiltIn {
		cards, err := cfg.Probe.Cards(ctx)
		if err != nil {
			notices = strings.Split(err.Error(), "\n")
		}
		if notice := h.chooseLlamaServer(ctx, cards, cfg.Program == LlamaServer); notice != "" {
			notices = append(notices, notice)
		}
	}
	if cfg.Program == Auto && h.llamaServer == "" {
		// It can still run, on the CPU, what the built-in engine cannot.
		h.llamaServer, _ = exec.LookPath(string(LlamaServer))
	}
	if h.devices == nil {
		h.read = func(ctx context.Context) ([]gpu.Device, error) {
			ram, err := cfg.Probe.RAM(ctx)
			return []gpu.Device{ram}, err
		}
		h.devices, err = h.read(ctx)
		if err != nil {
			return h, notices, err
		}
	}
	for i := range h.devices {
		d := &h.devices[i]
		d.Limit, d.Reserve = cfg.MemoryLimit, cmp.Or(cfg.MemoryReserve, d.Reserve)
	}
	return h, notices, nil
}

// chooseLlamaServer takes that program if it can use the cards, or if the operator wants it anyway.
func (h *host) chooseLlamaServer(ctx context.Context, cards []gpu.Device, wanted bool) (notice string) {
	if len(cards) == 0 && !wanted {
		return ""
	}
	build, situation := "a build", "llama-server was asked for"
	if len(cards) > 0 {
		build, situation = "a "+serving.LlamaServerBackend(cards[0].Vendor)+" build", "This machine has a GPU ("+cards[0].Name+")"
	}
	cure := fmt.Sprintf("Put %s of llama.cpp's llama-server on the PATH (%s) and restart.", build, releasesPage)
	path, err := exec.LookPath(string(LlamaServer))
	if err != nil {
		return situation + ", but llama-server is not on the PATH, so models run on the CPU in the built-in engine. " + cure
	}
	shares := make([]gpu.Share, len(cards))
	for i, card := range cards {
		shares[i].Device = card
	}
	listed, err := listDevices(ctx, path, gpu.Environment(shares))
	if err != nil {
		return fmt.Sprintf("%s, but `llama-server --list-devices` failed (%v), so models run on the CPU in the built-in engine. %s", situation, err, cure)
	}
	usesCards := len(cards) > 0 && regexp.MustCompile(`(?m)^\s*`+serving.LlamaServerBackend(cards[0].Vendor)+`\d+:`).Match(listed)
	if usesCards || wanted {
		h.program, h.llamaServer = LlamaServer, path
	}
	if usesCards {
		h.devices = cards
	} else if len(cards) > 0 {
		return situation + ", but the llama-server on the PATH has no GPU support for it, so models run on the CPU. " + cure
	}
	return ""
}

// listDevices runs llama-server with the variables that choose its cards.
func listDevices(ctx context.Context, llamaServer string, variables []string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, llamaServer, "--list-devices")
	cmd.Env, cmd.WaitDelay = environment(variables), time.Second
	return cmd.CombinedOutput()
}

var listedCUDADevice = regexp.MustCompile(`(?m)^\s*CUDA\d+: (.+) \(\d+ MiB`)

// cudaOrder asks CUDA, through llama-server, for the names of all cards in its default order.
func cudaOrder(ctx context.Context) (names []string, err error) {
	listed, err := listDevices(ctx, string(LlamaServer), nil)
	if err != nil {
		return nil, fmt.Errorf("llama-server --list-devices: %w", err)
	}
	for _, match := range listedCUDADevice.FindAllSubmatch(listed, -1) {
		names = append(names, string(match[1]))
	}
	return names, nil
}
