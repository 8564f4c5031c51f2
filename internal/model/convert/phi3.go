package convert

import (
	"fmt"
	"math"

	"github.com/tiltyard/tiltyard/internal/model/gguf"
)

func layPhi3(l *layout, c *config) {
	l.layDecoder(c, decoder{architecture: "phi3", context: 4096, epsilon: 1e-5, fused: true})
	l.requireWholeHeads(c, "Phi-3")
	l.layPlainNorms(c)
	l.weight("layers.%d.self_attn.qkv_proj", "attn_qkv", (l.heads+2*l.kvHeads)*l.headSize, l.hidden)
	l.weight("layers.%d.mlp.gate_up_proj", "ffn_up", 2*l.feedForward, l.hidden)

	rope := ropeSettings(c)
	share := rope.number("partial_rotary_factor", c.number("partial_rotary_factor", 1))
	rotated := int(float64(l.headSize) * min(share, 1))
	if len(*c.faults) == 0 && (share > 1 || rotated == 0 || rotated%2 != 0) {
		c.unsupported("config.json gives a partial_rotary_factor of %g; the engine needs an even part of each head's %d values.", share, l.headSize)
	}
	l.set(gguf.Float("rope.freq_base", ropeBase(c, rope, 10_000)), gguf.Uint("rope.dimension_count", rotated))
	switch kind := ropeKind(rope); kind {
	case "default":
	case "longrope", "su", "yarn":
		// Phi-3's first configs called the same thing by the other two names.
		l.layLongRope(c, rope, rotated)
	default:
		refuseRope(c, kind)
	}
	l.stayInWindow(c, 0)
}

// layLongRope ends the context where transformers changes from the short factors to the long ones. The engine
// would choose by the size of its cache, and so give short prompts the long ones.
func (l *layout) layLongRope(c, rope *config, rotated int) {
	original := c.count("original_max_position_embeddings", rope.count("original_max_position_embeddings", 4096, gguf.MaxContext), gguf.MaxContext)
	stretch, attention := rope.number("factor", float64(l.context)/float64(original)), 1.0
	if stretch > 1 && original > 1 {
		attention = math.Sqrt(1 + math.Log(stretch)/math.Log(float64(original)))
	}
	l.set(gguf.Float("rope.scaling.attn_factor", rope.number("attention_factor", attention)), gguf.Uint("rope.scaling.original_context_length", original))

	var factors []float32
	for _, item := range asList(rope.values["short_factor"]) {
		if factor, _ := item.(float64); factor > 0 && factor <= math.MaxFloat32 {
			factors = append(factors, float32(factor))
		}
	}
	if len(factors) != rotated/2 || len(factors) != len(asList(rope.values["short_factor"])) {
		rope.invalid("short_factor", fmt.Sprintf("a list of %d numbers above 0", rotated/2))
	}
	l.constants = []constant{{"rope_factors_long.weight", factors}, {"rope_factors_short.weight", factors}}
	if original < l.context {
		l.context = original
		l.warnings = append(l.warnings, fmt.Sprintf("The context is limited to %d tokens, past which the model changes its rope factors.", original))
	}
}
