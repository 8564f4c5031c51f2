package convert

import (
	"fmt"
	"strings"

	"github.com/tiltyard/tiltyard/internal/model/gguf"
	"github.com/tiltyard/tiltyard/internal/model/safetensors"
)

// layExperts enters a router and experts of the given size, in the place of every layer's feed-forward block.
func (l *layout) layExperts(c *config, experts, activeByDefault, size int) {
	l.experts, l.expertSize = experts, size
	l.activeExperts = c.count("num_experts_per_tok", activeByDefault, gguf.MaxExperts)
	if len(*c.faults) == 0 && l.activeExperts > experts {
		c.unsupported("config.json sends each token to %d experts, of only %d.", l.activeExperts, experts)
	}
	if 3*l.layers*experts > safetensors.MaxTensors {
		c.refuse(tooManyTensors())
		return
	}
	l.set(gguf.Uint("expert_count", experts), gguf.Uint("expert_used_count", l.activeExperts), gguf.Uint("expert_feed_forward_length", size))
	l.weight("layers.%d.mlp.gate", "ffn_gate_inp", experts, l.hidden)
	for part, shape := range map[string][]int{"gate": {size, l.hidden}, "up": {size, l.hidden}, "down": {l.hidden, size}} {
		for expert := range experts {
			l.add(fmt.Sprintf("layers.%%d.mlp.experts.%d.%s_proj.weight", expert, part),
				rule{target: "ffn_" + part + "_exps.weight", shape: shape, expert: expert, experts: experts})
		}
	}
}

// splitExperts cuts a tensor that holds all experts of a layer, as version 5 of transformers keeps them, into
// those that it saves by default. Any other tensor comes back as it is.
func (b *binding) splitExperts(t *safetensors.Tensor) []*safetensors.Tensor {
	whole := []*safetensors.Tensor{t}
	layer, fused, _ := strings.Cut(t.Name, ".experts.")
	parts := map[string][]string{"gate_up_proj": {"gate", "up"}, "down_proj": {"down"}}[fused]
	if _, isFloat := t.Float(); parts == nil || !isFloat || len(t.Shape) != 3 || t.Shape[0] != int64(b.experts) || t.Shape[1]%int64(len(parts)) != 0 {
		return whole
	}
	// Only a layer that is still to come is cut, or a small header could stand for millions of tensors.
	name := b.bareName(t.Name)
	if _, known := b.rules[b.bareName(layer+".gate.weight")]; !known || b.split[name] {
		return whole
	}
	b.split[name] = true
	var all []*safetensors.Tensor
	for i := range b.experts * len(parts) {
		size := t.Bytes / int64(b.experts*len(parts))
		all = append(all, &safetensors.Tensor{
			Name:  fmt.Sprintf("%s.experts.%d.%s_proj.weight", layer, i/len(parts), parts[i%len(parts)]),
			DType: t.DType, Shape: []int64{t.Shape[1] / int64(len(parts)), t.Shape[2]}, Offset: t.Offset + int64(i)*size, Bytes: size,
		})
	}
	return all
}
