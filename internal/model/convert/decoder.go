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
	// A zero for epsilon means 1e-6, and for ropeBase 10,000.
	epsilon, ropeBase float64
	tied              bool
	// fused leaves the projections that read the hidden state to the caller, and sparse the whole feed-forward block.
	fused, sparse bool
}

// layDecoder enters what all descendants of Llama have, apart from their norms and rotary positions.
func (l *layout) layDecoder(c *config, d decoder) {
	l.architecture = d.architecture
	l.layers = c.count("num_hidden_layers", required, gguf.MaxLayers)
	l.hidden = c.count("hidden_size", required, gguf.MaxWidth)
	l.feedForward = c.count("intermediate_size", required, gguf.MaxWidth)
	l.heads = c.count("num_attention_heads", d.heads, gguf.MaxHeads)
	l.kvHeads = c.count("num_key_value_heads", cmp.Or(d.kvHeads, l.heads), gguf.MaxHeads)
	l.headSize = c.count("head_dim", cmp.Or(d.headSize, l.hidden/l.heads, 1), gguf.MaxHeadSize)
	l.context = c.count("max_position_embeddings", d.context, gguf.MaxContext)
	if len(*c.faults) == 0 && (l.headSize%2 != 0 || l.headSize > gguf.MaxHeadSize) {
		c.unsupported("config.json gives attention heads of size %d; the engine needs an even size up to %d.", l.headSize, gguf.MaxHeadSize)
	}
	l.set(gguf.Float("attention.layer_norm_rms_epsilon", c.number("rms_norm_eps", cmp.Or(d.epsilon, 1e-6))))

	l.embedding("embed_tokens")
	l.weight("layers.%d.self_attn.o_proj", "attn_output", l.hidden, l.heads*l.headSize)
	if !d.fused {
		l.weight("layers.%d.self_attn.q_proj", "attn_q", l.heads*l.headSize, l.hidden)
		l.weight("layers.%d.self_attn.k_proj", "attn_k", l.kvHeads*l.headSize, l.hidden)
		l.weight("layers.%d.self_attn.v_proj", "attn_v", l.kvHeads*l.headSize, l.hidden)
	}
	if !d.fused && !d.sparse {
		l.weight("layers.%d.mlp.gate_proj", "ffn_gate", l.feedForward, l.hidden)
		l.weight("layers.%d.mlp.up_proj", "ffn_up", l.feedForward, l.hidden)
	}
	if !d.sparse {
		l.weight("layers.%d.mlp.down_proj", "ffn_down", l.hidden, l.feedForward)
	}
	l.decoderOutput(c, d.tied)
	l.droppedSuffixes = append(l.droppedSuffixes, "rotary_emb.inv_freq")
}

// layPlainDecoder adds the norms, activation and rotary positions that all but Gemma and Phi-3 share.
func (l *layout) layPlainDecoder(c *config, d decoder) {
	l.layDecoder(c, d)
	l.layPlainNorms(c)
	l.layRope(c, ropeSettings(c), cmp.Or(d.ropeBase, 10_000))
}

func (l *layout) layPlainNorms(c *config) {
	c.only("hidden_act", "silu", "swish")
	l.weight("layers.%d.input_layernorm", "attn_norm", l.hidden)
	l.weight("layers.%d.post_attention_layernorm", "ffn_norm", l.hidden)
	l.weight("norm", "output_norm", l.hidden)
}

// requireWholeHeads is for the families whose heads the engine takes to fill the hidden state.
func (l *layout) requireWholeHeads(c *config, family string) {
	if len(*c.faults) == 0 && l.heads*l.headSize != l.hidden {
		c.unsupported("config.json gives a head_dim of %d; for %s the engine needs the hidden size over the heads.", l.headSize, family)
	}
}

func (l *layout) attentionBiases() {
	l.bias("layers.%d.self_attn.q_proj", "attn_q", l.heads*l.headSize)
	l.bias("layers.%d.self_attn.k_proj", "attn_k", l.kvHeads*l.headSize)
	l.bias("layers.%d.self_attn.v_proj", "attn_v", l.kvHeads*l.headSize)
}

// stayInWindow ends the context at a sliding window that the engine does not apply. Within it, the
// window changes nothing. A config that leaves it out has the family's usual one, where 0 is none.
func (l *layout) stayInWindow(c *config, usual int) {
	if usual == 0 || c.isNull("sliding_window") {
		usual = l.context
	}
	if window := c.count("sliding_window", usual, gguf.MaxContext); window < l.context {
		l.context = window
		l.warnings = append(l.warnings, fmt.Sprintf("The context is limited to the model's sliding window of %d tokens.", window))
	}
}

// textOnly leaves out the parts of a multimodal model that read images.
func (l *layout) textOnly(c *config) {
	c.enterText()
	l.droppedPrefixes = append(l.droppedPrefixes, "vision_tower.", "multi_modal_projector.")
}
