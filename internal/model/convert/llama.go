package convert

func layLlama(l *layout, c *config) {
	l.layPlainDecoder(c, decoder{architecture: "llama", context: 2048})
	if c.flag("attention_bias", false) {
		l.attentionBiases()
		l.bias("layers.%d.self_attn.o_proj", "attn_output", l.hidden)
	}
	if c.flag("mlp_bias", false) {
		l.bias("layers.%d.mlp.gate_proj", "ffn_gate", l.feedForward)
		l.bias("layers.%d.mlp.up_proj", "ffn_up", l.feedForward)
		l.bias("layers.%d.mlp.down_proj", "ffn_down", l.hidden)
	}
	l.interleaveRotary()
}

// interleaveRotary reorders the queries and keys: transformers rotates each value with the one half a
// head away, and the engine's llama rotates neighbours.
func (l *layout) interleaveRotary() {
	for source, r := range l.rules {
		if hasAnySuffix(source, "q_proj.weight", "q_proj.bias", "k_proj.weight", "k_proj.bias") {
			r.interleave = l.headSize
			l.rules[source] = r
		}
	}
}
