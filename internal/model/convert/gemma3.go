package convert

import "github.com/tiltyard/tiltyard/internal/model/gguf"

// What the engine takes for granted of Gemma 3.
const (
	// Every sixth layer attends to the whole context, and the others to a window.
	gemmaPeriod    = 6
	gemmaLocalBase = 10_000.0
	// The 27B model, which scales attention in its own way, is known by its layers.
	gemma27BLayers = 62
)

func layGemma3WithVision(l *layout, c *config) {
	l.textOnly(c)
	layGemma3(l, c)
}

func layGemma3(l *layout, c *config) {
	l.layGemma(c, decoder{architecture: "gemma3", heads: 8, kvHeads: 4, headSize: 256, context: 131072, tied: true})
	c.only("attn_logit_softcapping")
	if c.has("final_logit_softcapping") {
		l.set(gguf.Float("final_logit_softcapping", c.number("final_logit_softcapping", required)))
	}
	l.layGemmaWindows(c, gemmaPeriod)
	l.layGemma3Rope(c)
	l.gemmaNorm("layers.%d.self_attn.q_norm", "attn_q_norm", l.headSize, l.gemmaQueryScale(c, gemma27BLayers))
	l.gemmaNorm("layers.%d.self_attn.k_norm", "attn_k_norm", l.headSize, 1)
}

func (l *layout) layGemma3Rope(c *config) {
	c.only("rope_local_base_freq", gemmaLocalBase)
	rope := ropeSettings(c)
	if rope.has("full_attention") {
		local := rope.section("sliding_attention")
		local.only("rope_theta", gemmaLocalBase)
		local.only("rope_type", "default")
		rope = rope.section("full_attention")
	}
	rope.only("rope_type", "default", "linear")
	rope.only("type", "default", "linear")
	l.layRope(c, rope, 1_000_000)
}
