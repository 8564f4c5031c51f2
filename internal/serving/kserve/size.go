package kserve

import (
	"context"
	"fmt"

	"github.com/tiltyard/tiltyard/gpu"
	"github.com/tiltyard/tiltyard/internal/serving"
)

// Estimate implements serving.Runtime.
func (r *Runtime) Estimate(_ context.Context, spec serving.Spec) (int64, error) {
	need, _, err := r.size(spec)
	return need.Total(), err
}

// size returns an engine's memory and the fewest cards that hold it.
func (r *Runtime) size(spec serving.Spec) (need gpu.Need, cards int, err error) {
	need = gpu.Estimate(spec.Model, gpu.Size{WeightsBytes: spec.Weights.Size, ContextTokens: spec.ContextTokens, Sequences: spec.Sequences}, r.cfg.Vendor)
	if r.cfg.Vendor == "" && spec.Model.NeedsLlamaServer != "" {
		return need, 0, spec.NoLlamaServer().WithHint("The operator can set --kserve-gpu, whose engines are llama-server.")
	}
	if r.cfg.Vendor == "" {
		return need, 0, gpu.Ledger{Devices: []gpu.Device{{ID: "ram", Total: r.cfg.Memory}}}.CheckFit(need)
	}
	var node gpu.Ledger
	for cards = 1; ; cards++ {
		node.Devices = append(node.Devices, gpu.Device{ID: fmt.Sprint(cards), Vendor: r.cfg.Vendor, Total: r.cfg.Memory, Reserve: r.cfg.Memory / 20})
		if err := node.CheckFit(need); err == nil || cards == r.cfg.MaxGPUs {
			return need, cards, err
		}
	}
}
