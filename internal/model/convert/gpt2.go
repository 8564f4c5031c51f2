package convert

import "github.com/tiltyard/tiltyard/internal/model/gguf"

func layGPT2(l *layout, c *config) {
	l.architecture = "gpt2"
	l.layers = c.count("n_layer", required, gguf.MaxLayers)
	l.hidden = c.count("n_embd", required, gguf.MaxWidth)
	l.feedForward = c.count("n_inner", 4*l.hidden, gguf.MaxWidth)
	l.heads = c.count("n_head", required, gguf.MaxHeads)
	l.context = c.count("n_positions", 1024, gguf.MaxContext)
	l.splitEvenly(c)
	c.only("activation_function", "gelu_new", "gelu_pytorch_tanh", "gelu_fast", "gelu")
	c.only("scale_attn_weights", true)
	c.only("scale_attn_by_inverse_layer_idx", false)
	l.set(gguf.Float("attention.layer_norm_epsilon", c.number("layer_norm_epsilon", 1e-5)))

	// GPT-2's Conv1D keeps a row for each input, where a linear layer keeps one for each output.
	conv1D := func(source, target string, inputs, outputs int) {
		l.add(source+".weight", rule{target: target + ".weight", shape: []int{inputs, outputs}, transposed: true})
		l.bias(source, target, outputs)
	}
	l.embedding("wte")
	l.weight("wpe", "position_embd", l.context, l.hidden)
	l.biased("h.%d.ln_1", "attn_norm", l.hidden)
	conv1D("h.%d.attn.c_attn", "attn_qkv", l.hidden, 3*l.hidden)
	conv1D("h.%d.attn.c_proj", "attn_output", l.hidden, l.hidden)
	l.biased("h.%d.ln_2", "ffn_norm", l.hidden)
	conv1D("h.%d.mlp.c_fc", "ffn_up", l.hidden, l.feedForward)
	conv1D("h.%d.mlp.c_proj", "ffn_down", l.feedForward, l.hidden)
	l.biased("ln_f", "output_norm", l.hidden)
	l.decoderOutput(c, true)
	// These are the causal mask. The dot keeps c_attn.bias, which is a true bias.
	l.droppedSuffixes = []string{".attn.bias", ".attn.masked_bias"}
}
