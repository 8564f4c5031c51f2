package convert

import "github.com/tiltyard/tiltyard/internal/model/gguf"

func layQwen2(l *layout, c *config) {
	l.layQwen(c, decoder{architecture: "qwen2", context: 32768})
	l.attentionBiases()
	l.requireWholeHeads(c, "Qwen2")
}

func layQwen3(l *layout, c *config) {
	l.layQwen3Attention(c, decoder{architecture: "qwen3", headSize: 128, context: 32768})
}

func layQwen3MoE(l *layout, c *config) {
	l.layQwen3Attention(c, decoder{architecture: "qwen3moe", kvHeads: 4, context: 32768, sparse: true})
	experts := c.count("num_experts", c.count("num_local_experts", 128, gguf.MaxExperts), gguf.MaxExperts)
	l.layExperts(c, experts, 8, c.count("moe_intermediate_size", 768, gguf.MaxWidth))
	c.only("decoder_sparse_step", 1.0)
	if len(asList(c.values["mlp_only_layers"])) > 0 {
		c.unsupported("config.json has layers without experts (mlp_only_layers), which the engine cannot compute.")
	}
	if !c.flag("norm_topk_prob", false) {
		c.unsupported("config.json does not set norm_topk_prob, but the engine always scales the chosen experts' shares to a sum of 1.")
	}
}

func (l *layout) layQwen3Attention(c *config, d decoder) {
	l.layQwen(c, d)
	c.only("attention_bias", false)
	l.weight("layers.%d.self_attn.q_norm", "attn_q_norm", l.headSize)
	l.weight("layers.%d.self_attn.k_norm", "attn_k_norm", l.headSize)
}

func (l *layout) layQwen(c *config, d decoder) {
	l.layPlainDecoder(c, d)
	if c.flag("use_sliding_window", false) {
		l.stayInWindow(c, 4096)
	}
}
