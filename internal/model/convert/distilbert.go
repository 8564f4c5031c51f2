package convert

import (
	"github.com/tiltyard/tiltyard/internal/model/gguf"
	"github.com/tiltyard/tiltyard/internal/model/head"
)

// layDistilBERT lays out a BERT without segments, under other names and with another head.
func layDistilBERT(l *layout, c *config) {
	l.layers = c.count("n_layers", required, gguf.MaxLayers)
	l.hidden = c.count("dim", required, gguf.MaxWidth)
	l.feedForward = c.count("hidden_dim", required, gguf.MaxWidth)
	l.heads = c.count("n_heads", required, gguf.MaxHeads)
	l.layEncoder(c, 1e-12, 1)
	c.only("activation", "gelu")

	l.biased("layer.%d.attention.q_lin", "attn_q", l.hidden, l.hidden)
	l.biased("layer.%d.attention.k_lin", "attn_k", l.hidden, l.hidden)
	l.biased("layer.%d.attention.v_lin", "attn_v", l.hidden, l.hidden)
	l.biased("layer.%d.attention.out_lin", "attn_output", l.hidden, l.hidden)
	l.biased("layer.%d.sa_layer_norm", "attn_output_norm", l.hidden)
	l.biased("layer.%d.ffn.lin1", "ffn_up", l.feedForward, l.hidden)
	l.biased("layer.%d.ffn.lin2", "ffn_down", l.hidden, l.feedForward)
	l.biased("layer.%d.output_layer_norm", "layer_output_norm", l.hidden)
	l.headLayer("pre_classifier", l.hidden, head.ReLU, true)
	l.headLayer("classifier", free, head.Identity, true)
}
