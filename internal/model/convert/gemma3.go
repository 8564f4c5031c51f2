package convert

import (
	"math"

	"github.com/tiltyard/tiltyard/internal/model/gguf"
)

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
	l.layDecoder(c, decoder{architecture: "gemma3", heads: 8, kvHeads: 4, headSize: 256, context: 131072, tied: true})
	c.only("hidden_activation", "gelu_pytorch_tanh", "gelu_new")
	c.only("attention_bias", false)
	c.only("use_bidirectional_attention", false)
	c.only("attn_logit_softcapping")
	if c.has("final_logit_softcapping") {
		l.set(gguf.Float("final_logit_softcapping", c.number("final_logit_softcapping", required)))
	}
	l.layGemmaWindows(c)

	// Gemma stores a norm's weight less one.
	norm := func(source, target string, size int, scale float32) {
		l.add(source+".weight", rule{target: target + ".weight", shape: []int{size}, adjust: func(w float32) float32 { return (w + 1) * scale }})
	}
	norm("layers.%d.input_layernorm", "attn_norm", l.hidden, 1)
	norm("layers.%d.post_attention_layernorm", "post_attention_norm", l.hidden, 1)
	norm("layers.%d.pre_feedforward_layernorm", "ffn_norm", l.hidden, 1)
	norm("layers.%d.post_feedforward_layernorm", "post_ffw_norm", l.hidden, 1)
	norm("layers.%d.self_attn.q_norm", "attn_q_norm", l.headSize, l.gemmaQueryScale(c))
	norm("layers.%d.self_attn.k_norm", "attn_k_norm", l.headSize, 1)
	norm("norm", "output_norm", l.hidden, 1)
}

// gemmaQueryScale makes up for the engine, which derives the scale of attention from the shape. It is
// 1 for all of Google's models.
func (l *layout) gemmaQueryScale(c *config) float32 {
	assumed := l.headSize
	if l.layers == gemma27BLayers {
		assumed = l.hidden / l.heads
	}
	return float32(math.Sqrt(float64(assumed) / c.number("query_pre_attn_scalar", 256)))
}

func (l *layout) layGemmaWindows(c *config) {
	l.set(gguf.Uint("attention.sliding_window", c.count("sliding_window", 4096, maxContext)))
	if len(*c.faults) == 0 && l.layers < gemmaPeriod {
		c.unsupported("config.json gives %d layers; the engine needs at least %d for Gemma 3, so that one has full attention.", l.layers, gemmaPeriod)
	}
	if !c.has("layer_types") {
		c.only("sliding_window_pattern", float64(gemmaPeriod))
	}
	for i, kind := range asList(c.values["layer_types"]) {
		if (kind == "full_attention") != ((i+1)%gemmaPeriod == 0) {
			c.unsupported("config.json has other layer_types than five sliding layers before each full one, which the engine cannot compute.")
			break
		}
	}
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
