package convert

import (
	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/gguf"
	"github.com/tiltyard/tiltyard/internal/model/head"
)

func layBERT(l *layout, c *config) {
	l.layers = c.count("num_hidden_layers", required, gguf.MaxLayers)
	l.hidden = c.count("hidden_size", required, gguf.MaxWidth)
	l.feedForward = c.count("intermediate_size", required, gguf.MaxWidth)
	l.heads = c.count("num_attention_heads", required, gguf.MaxHeads)
	segments := c.count("type_vocab_size", 2, gguf.MaxWidth)
	l.layEncoder(c, c.number("layer_norm_eps", 1e-12), segments)
	c.only("hidden_act", "gelu", "gelu_new", "gelu_pytorch_tanh")
	c.only("position_embedding_type", "absolute")
	c.only("is_decoder", false)

	l.weight("embeddings.token_type_embeddings", "token_types", segments, l.hidden)
	l.biased("encoder.layer.%d.attention.self.query", "attn_q", l.hidden, l.hidden)
	l.biased("encoder.layer.%d.attention.self.key", "attn_k", l.hidden, l.hidden)
	l.biased("encoder.layer.%d.attention.self.value", "attn_v", l.hidden, l.hidden)
	l.biased("encoder.layer.%d.attention.output.dense", "attn_output", l.hidden, l.hidden)
	l.biased("encoder.layer.%d.attention.output.LayerNorm", "attn_output_norm", l.hidden)
	l.biased("encoder.layer.%d.intermediate.dense", "ffn_up", l.feedForward, l.hidden)
	l.biased("encoder.layer.%d.output.dense", "ffn_down", l.hidden, l.feedForward)
	l.biased("encoder.layer.%d.output.LayerNorm", "layer_output_norm", l.hidden)
	l.headLayer("pooler.dense", l.hidden, head.Tanh, true)
	l.headLayer("classifier", free, head.Identity, true)
}

// layEncoder enters what BERT and DistilBERT share.
func (l *layout) layEncoder(c *config, epsilon float64, segments int) {
	l.architecture, l.pooling = "bert", model.PoolFirst
	l.context = c.count("max_position_embeddings", 512, gguf.MaxContext)
	l.splitEvenly(c)
	l.set(gguf.Float("attention.layer_norm_epsilon", epsilon), gguf.Bool("attention.causal", false))
	l.settings = append(l.settings, gguf.Uint("tokenizer.ggml.token_type_count", segments))

	l.embedding("embeddings.word_embeddings")
	l.weight("embeddings.position_embeddings", "position_embd", l.context, l.hidden)
	l.biased("embeddings.LayerNorm", "token_embd_norm", l.hidden)
	l.droppedSuffixes = []string{"embeddings.position_ids", "embeddings.token_type_ids"}
}
