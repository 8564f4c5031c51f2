package convert

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model"
)

// Backbone returns the plan of a language model that is cut after its first layers. The last norm follows them, and
// nothing else, so the final states of any engine are those of that layer.
func (p *Plan) Backbone(layers int) (*Plan, error) {
	// The engine infers Gemma's scale of attention and its windows from the number of layers.
	if p.info.Pooling != "" || strings.HasPrefix(p.layout.architecture, "gemma") {
		return nil, fault.New(fault.UnsupportedArchitecture, "A %s cannot be a backbone.", p.info.Architecture).
			WithHint("Use a model that writes text, and is no Gemma.")
	}
	if layers < 1 || layers > p.info.Layers {
		return nil, fault.New(fault.OutOfRange, "The backbone cannot have %d layers.", layers).WithHint("Use 1 to %d, which the model has.", p.info.Layers)
	}
	cut := *p
	cut.layout, cut.outputs, cut.chatTemplate = new(*p.layout), nil, nil
	cut.layout.layers, cut.layout.pooling, cut.layout.hasOutput = layers, model.PoolMean, false
	cut.info.Layers, cut.info.Pooling, cut.info.Parameters = layers, model.PoolMean, 0
	needed := map[*shard]bool{}
	for _, o := range p.outputs {
		if o[0].target == outputName || layerOf(o[0].target) >= layers {
			continue
		}
		cut.outputs = append(cut.outputs, o)
		cut.info.Parameters += int64(len(o)) * o[0].elements()
		for _, each := range o.pieces() {
			needed[each.shard] = true
		}
	}
	cut.shards = slices.DeleteFunc(slices.Clone(p.shards), func(s *shard) bool { return !needed[s] })
	return &cut, nil
}

// layerOf returns the layer of a tensor of the GGUF file, and 0 for one outside the layers.
func layerOf(target string) (layer int) {
	_, _ = fmt.Sscanf(target, "blk.%d.", &layer)
	return layer
}
