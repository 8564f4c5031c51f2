package convert

func layQwen2(l *layout, c *config) {
	l.layQwen(c, decoder{architecture: "qwen2", context: 32768})
	l.attentionBiases()
	if len(*c.faults) == 0 && l.heads*l.headSize != l.hidden {
		c.unsupported("config.json gives a head_dim of %d; for Qwen2 the engine needs the hidden size over the heads.", l.headSize)
	}
}

func layQwen3(l *layout, c *config) {
	l.layQwen(c, decoder{architecture: "qwen3", headSize: 128, context: 32768})
	c.only("attention_bias", false)
	l.weight("layers.%d.self_attn.q_norm", "attn_q_norm", l.headSize)
	l.weight("layers.%d.self_attn.k_norm", "attn_k_norm", l.headSize)
}

func (l *layout) layQwen(c *config, d decoder) {
	l.layPlainDecoder(c, d)
	if c.flag("use_sliding_window", false) {
		l.stayInWindow(c)
	}
}
