package convert

import (
	"math"

	"github.com/tiltyard/tiltyard/internal/model/gguf"
)

// layGemma enters what Gemma 2 and 3 share.
func (l *layout) layGemma(c *config, d decoder) {
	l.layDecoder(c, d)
	c.only("hidden_activation", "gelu_pytorch_tanh", "gelu_new")
	c.only("attention_bias", false)
	c.only("use_bidirectional_attention", false)
	l.gemmaNorm("layers.%d.input_layernorm", "attn_norm", l.hidden, 1)
	l.gemmaNorm("layers.%d.post_attention_layernorm", "post_attention_norm", l.hidden, 1)
	l.gemmaNorm("layers.%d.pre_feedforward_layernorm", "ffn_norm", l.hidden, 1)
	l.gemmaNorm("layers.%d.post_feedforward_layernorm", "post_ffw_norm", l.hidden, 1)
	l.gemmaNorm("norm", "output_norm", l.hidden, 1)
}

// gemmaNorm enters a norm, whose weight Gemma stores less one.
func (l *layout) gemmaNorm(source, target string, size int, scale float32) {
	l.add(source+".weight", rule{target: target + ".weight", shape: []int{size}, adjust: func(w float32) float32 { return (w + 1) * scale }})
}

// gemmaQueryScale makes up for the engine, which derives the scale of attention from the shape, and in another
// way for a model as deep as the family's largest. It is 1 for Google's models.
func (l *layout) gemmaQueryScale(c *config, largestLayers int) float32 {
	assumed := l.headSize
	if l.layers == largestLayers {
		assumed = l.hidden / l.heads
	}
	return float32(math.Sqrt(float64(assumed) / c.number("query_pre_attn_scalar", 256)))
}

// layGemmaWindows checks that the last of each period of layers attends to the whole context, and the others to a window.
func (l *layout) layGemmaWindows(c *config, period int) {
	l.set(gguf.Uint("attention.sliding_window", c.count("sliding_window", 4096, gguf.MaxContext)))
	if len(*c.faults) == 0 && l.layers < period {
		c.unsupported("config.json gives %d layers; the engine needs at least %d for this Gemma, so that one has full attention.", l.layers, period)
	}
	if !c.has("layer_types") {
		c.only("sliding_window_pattern", float64(period))
	}
	for i, kind := range asList(c.values["layer_types"]) {
		if (kind == "full_attention") != ((i+1)%period == 0) {
			c.unsupported("config.json has other layer_types than a full layer after every %d sliding, which the engine cannot compute.", period-1)
			break
		}
	}
}
