package convert

import (
	"fmt"

	"github.com/tiltyard/tiltyard/internal/model/gguf"
)

// What the engine takes for granted of Gemma 2.
const (
	// Every second layer attends to the whole context.
	gemma2Period = 2
	// The 27B model, which scales attention in its own way, is known by its layers.
	gemma2LargestLayers = 46
	// Scores and logits are always capped. This cap changes none by as much as F16 can tell.
	noCap = 100_000
)

func layGemma2(l *layout, c *config) {
	l.layGemma(c, decoder{architecture: "gemma2", heads: 8, kvHeads: 4, headSize: 256, context: 8192, tied: true})
	l.layGemmaWindows(c, gemma2Period)
	softCap := func(key string, usual float64) gguf.Entry {
		if c.isNull(key) {
			usual = noCap
		}
		return gguf.Float(key, c.number(key, usual))
	}
	l.set(softCap("attn_logit_softcapping", 50), softCap("final_logit_softcapping", 30))
	rope := ropeSettings(c)
	rope.only("rope_type", "default")
	rope.only("type", "default")
	l.layRope(c, rope, 10_000)
	if l.pooling == "" {
		c.only("tie_word_embeddings", true)
		l.alwaysTied = true
	}
	if scale := l.gemmaQueryScale(c, gemma2LargestLayers); scale != 1 {
		for i := range l.layers {
			name := fmt.Sprintf("layers.%d.self_attn.q_proj.weight", i)
			r := l.rules[name]
			r.adjust = func(w float32) float32 { return w * scale }
			l.rules[name] = r
		}
	}
}
