package convert

import (
	"cmp"
	"fmt"

	"github.com/tiltyard/tiltyard/internal/model/gguf"
)

// decoder holds the defaults in which the descendants of Llama differ. They are those of transformers,
// which leaves a setting out of a nested config where it has its default.
type decoder struct {
	architecture string
	// A zero for kvHeads or headSize derives it from the other sizes.
	heads, kvHeads, headSize, context int
	tied                              bool
}

// layDecoder enters what all descendants of Llama have, apart from their norms and rotary positions.
func (l *layout) layDecoder(c *config, d decoder) {
	l.architecture = d.architecture
	l.layers = c.count("num_hidden_layers", required, maxLayers)
	l.hidden = c.count("hidden_size", required, maxWidth)
	l.feedForward = c.count("intermediate_size", required, maxWidth)
	l.heads = c.count("num_attention_heads", d.heads, maxHeads)
	l.kvHeads = c.count("num_key_value_heads", cmp.Or(d.kvHeads, l.heads), maxHeads)
	l.headSize = c.count("head_dim", cmp.Or(d.headSize, l.hidden/l.heads, 1), maxHeadSize)
	l.context = c.count("max_position_embeddings", d.context, maxContext)
	if len(*c.faults) == 0 && (l.headSize%2 != 0 || l.headSize > maxHeadSize) {
		c.unsupported("config.json gives attention heads of size %d; the engine needs an even size up to %d.", l.headSize, maxHeadSize)
	}
	l.set(gguf.Float("attention.layer_norm_rms_epsilon", c.number("rms_norm_eps", 1e-6)))

	l.embedding("embed_tokens")
	l.weight("layers.%d.self_attn.q_proj", "attn_q", l.heads*l.headSize, l.hidden)
	l.weight("layers.%d.self_attn.k_proj", "attn_k", l.kvHeads*l.headSize, l.hidden)
	l.weight("layers.%d.self_attn.v_proj", "attn_v", l.kvHeads*l.headSize, l.hidden)
	l.weight("layers.%d.self_attn.o_proj", "attn_output", l.hidden, l.heads*l.headSize)
	l.weight("layers.%d.mlp.gate_proj", "ffn_gate", l.feedForward, l.hidden)
	l.weight("layers.%d.mlp.up_proj", "ffn_up", l.feedForward, l.hidden)
	l.weight("layers.%d.mlp.down_proj", "ffn_down", l.hidden, l.feedForward)
	l.decoderOutput(c, d.tied)
	l.droppedSuffixes = append(l.droppedSuffixes, "rotary_emb.inv_freq")
}

// layPlainDecoder adds the norms, activation and rotary positions that all but Gemma share.
func (l *layout) layPlainDecoder(c *config, d decoder) {
	l.layDecoder(c, d)
	c.only("hidden_act", "silu", "swish")
	l.weight("layers.%d.input_layernorm", "attn_norm", l.hidden)
	l.weight("layers.%d.post_attention_layernorm", "ffn_norm", l.hidden)
	l.weight("norm", "output_norm", l.hidden)
	l.layRope(c, ropeSettings(c), 10_000)
}

func (l *layout) attentionBiases() {
	l.bias("layers.%d.self_attn.q_proj", "attn_q", l.heads*l.headSize)
	l.bias("layers.%d.self_attn.k_proj", "attn_k", l.kvHeads*l.headSize)
	l.bias("layers.%d.self_attn.v_proj", "attn_v", l.kvHeads*l.headSize)
}

// stayInWindow ends the context at a sliding window that the engine does not apply. Within it, the
// window changes nothing.
func (l *layout) stayInWindow(c *config) {
	if window := c.count("sliding_window", l.context, maxContext); window < l.context {
		l.context = window
		l.warnings = append(l.warnings, fmt.Sprintf("The context is limited to the model's sliding window of %d tokens.", window))
	}
}

// textOnly leaves out the parts of a multimodal model that read images.
func (l *layout) textOnly(c *config) {
	c.enterText()
	l.droppedPrefixes = append(l.droppedPrefixes, "vision_tower.", "multi_modal_projector.")
}
