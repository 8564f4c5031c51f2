package app

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/tiltyard/tiltyard/gpu"
	"github.com/tiltyard/tiltyard/internal/fleet"
	"github.com/tiltyard/tiltyard/internal/serving/kserve"
	"github.com/tiltyard/tiltyard/internal/serving/local"
)

// KServeSettings describe the engines' pods. Their flags start with --kserve-.
type KServeSettings struct {
	Kubeconfig     string            `placeholder:"FILE" help:"The way to the cluster. By default KUBECONFIG, ~/.kube/config or the pod's own service account."`
	Namespace      string            `default:"tiltyard-engines" help:"The namespace of the engines, of 22 characters at most."`
	Installation   string            `default:"tiltyard" help:"Labels this installation's services. The sweep touches no others."`
	ServiceAccount string            `default:"tiltyard-engine" help:"The pods' service account, whose credentials fetch the weights."`
	GPU            string            `name:"gpu" enum:"nvidia,amd,none" default:"nvidia" help:"The GPU vendor: nvidia, amd, or none for the built-in engine."`
	Image          string            `help:"The engine's image. By default llama.cpp's server for that vendor. Without GPUs, give the image of this server."`
	Memory         Bytes             `default:"79GiB" help:"The memory of one GPU, or without GPUs the most for one pod."`
	MaxGPUs        int               `name:"max-gpus" default:"1" help:"The most GPUs that one engine is split across."`
	GPUName        string            `name:"gpu-name" placeholder:"NAME" help:"The GPUs' name, which is recorded with profiles."`
	CPUs           int               `name:"cpus" default:"2" help:"The processors of each pod."`
	NodeSelector   map[string]string `placeholder:"LABEL=VALUE;..." help:"The labels of the nodes that may run engines."`
	StartTimeout   time.Duration     `default:"30m" help:"How long an engine may take to get a node, its image and its weights, and to load them."`
}

func (s KServeSettings) check(p *problems, c Config) {
	if c.Runtime != "kserve" {
		return
	}
	p.require("runtime", c.Cluster.Artifacts != "", "kserve needs --artifacts, since its pods fetch their weights from a bucket")
	p.require("kserve-image", s.Image != "" || s.GPU != "none", "without GPUs the engine is this program, so name the image that it is built into")
	atLeast(p, "kserve-memory", s.Memory, 1)
	atLeast(p, "kserve-max-gpus", s.MaxGPUs, 1)
	atLeast(p, "kserve-cpus", s.CPUs, 1)
	atLeast(p, "kserve-start-timeout", s.StartTimeout, time.Second)
}

func (a *App) openKServe(ctx context.Context, config *fleet.Config) error {
	s := a.config.KServe
	vendor := map[string]gpu.Vendor{"nvidia": gpu.NVIDIA, "amd": gpu.AMD}[s.GPU]
	runtime, err := kserve.New(ctx, kserve.Config{
		Kubeconfig: s.Kubeconfig, Namespace: s.Namespace, Installation: s.Installation, ServiceAccount: s.ServiceAccount,
		Storage: a.bucket.String(), SecretKey: a.secretKey, Logger: slog.Default(),
		Vendor: vendor, Image: s.Image, Memory: int64(s.Memory), MaxGPUs: s.MaxGPUs, GPUName: s.GPUName, CPUs: s.CPUs,
		NodeSelector: s.NodeSelector, StartTimeout: s.StartTimeout,
	})
	if err != nil {
		return fmt.Errorf("--runtime kserve: %w", err)
	}
	// A dry run's tokenizer needs no weights and lives for a second, so it stays a child process.
	tokenizers, _, err := local.New(ctx, local.Config{Store: config.Blobs, Program: local.BuiltIn})
	if err != nil {
		return err
	}
	a.onClose(func() error {
		runtime.Close()
		tokenizers.Close()
		return nil
	})
	config.Runtime, config.StartTokenizer, a.onGPU = runtime, tokenizers.Tokenizer, vendor != ""
	config.VendorScheme = a.config.Submissions.schemeOf(vendor)
	return nil
}
