package repack

// family is an architecture that the built-in engine runs, with the tensors that it reads.
type family struct {
	// class is what transformers calls the model, and expertsClass one that has experts. Either may be empty.
	class, expertsClass string
	lay                 func(*layout)
	// epsilon is the key of the norms' setting, if that is not the one of RMS norms.
	epsilon string
	// fullWidth is set where the engine takes the heads together to be as wide as the hidden state.
	fullWidth bool
	// partlyRotated is set where rotary positions may cover less than a whole head.
	partlyRotated bool
	// ignoresWindow is set where the engine attends past a sliding window.
	ignoresWindow bool
}

// families is keyed by general.architecture.
var families = map[string]*family{
	"llama":    {class: "LlamaForCausalLM", expertsClass: "MixtralForCausalLM", lay: layLlama, ignoresWindow: true},
	"mistral3": {class: "Mistral3ForConditionalGeneration", lay: layLlama, ignoresWindow: true},
	"qwen2":    {class: "Qwen2ForCausalLM", lay: layQwen2, fullWidth: true},
	"qwen3":    {class: "Qwen3ForCausalLM", lay: layQwen3},
	"qwen3moe": {expertsClass: "Qwen3MoeForCausalLM", lay: layQwen3},
	"gemma2":   {class: "Gemma2ForCausalLM", lay: layGemma2},
	"gemma3":   {class: "Gemma3ForCausalLM", lay: layGemma3},
	"phi3":     {class: "Phi3ForCausalLM", lay: layPhi3, fullWidth: true, partlyRotated: true, ignoresWindow: true},
	"smollm3":  {class: "SmolLM3ForCausalLM", lay: layDecoder},
	"gpt2":     {class: "GPT2LMHeadModel", lay: layGPT2, epsilon: "attention.layer_norm_epsilon", fullWidth: true},
}

func (f *family) classOf(s shape) string {
	if s.experts > 0 {
		return f.expertsClass
	}
	return f.class
}

// layFrame enters what every family has around its attention and feed-forward blocks.
func layFrame(l *layout) {
	l.need(embeddingName, l.hidden, l.vocabulary)
	l.need("output_norm.weight", l.hidden)
	l.allow(outputName, l.hidden, l.vocabulary)
	l.need("blk.%d.attn_norm.weight", l.hidden)
	l.need("blk.%d.attn_output.weight", l.heads*l.headSize, l.hidden)
	l.need("blk.%d.ffn_norm.weight", l.hidden)
}

func layDecoder(l *layout) {
	layFrame(l)
	l.need("blk.%d.attn_q.weight", l.hidden, l.heads*l.headSize)
	l.need("blk.%d.attn_k.weight", l.hidden, l.kvHeads*l.headSize)
	l.need("blk.%d.attn_v.weight", l.hidden, l.kvHeads*l.headSize)
	if l.experts == 0 {
		l.need("blk.%d.ffn_gate.weight", l.hidden, l.feedForward)
		l.need("blk.%d.ffn_up.weight", l.hidden, l.feedForward)
		l.need("blk.%d.ffn_down.weight", l.feedForward, l.hidden)
		return
	}
	l.need("blk.%d.ffn_gate_inp.weight", l.hidden, l.experts)
	l.need("blk.%d.ffn_gate_exps.weight", l.hidden, l.expertSize, l.experts)
	l.need("blk.%d.ffn_up_exps.weight", l.hidden, l.expertSize, l.experts)
	l.need("blk.%d.ffn_down_exps.weight", l.expertSize, l.hidden, l.experts)
}

func allowAttentionBiases(l *layout) {
	l.allow("blk.%d.attn_q.bias", l.heads*l.headSize)
	l.allow("blk.%d.attn_k.bias", l.kvHeads*l.headSize)
	l.allow("blk.%d.attn_v.bias", l.kvHeads*l.headSize)
}

func allowLongRope(l *layout) {
	l.allow("rope_factors_long.weight", l.rotated/2)
	l.allow("rope_factors_short.weight", l.rotated/2)
}

func needHeadNorms(l *layout) {
	l.need("blk.%d.attn_q_norm.weight", l.headSize)
	l.need("blk.%d.attn_k_norm.weight", l.headSize)
}

func layLlama(l *layout) {
	layDecoder(l)
	allowAttentionBiases(l)
	l.allow("blk.%d.attn_output.bias", l.hidden)
	if l.experts == 0 {
		l.allow("blk.%d.ffn_gate.bias", l.feedForward)
		l.allow("blk.%d.ffn_up.bias", l.feedForward)
		l.allow("blk.%d.ffn_down.bias", l.hidden)
	}
	if l.longRope {
		allowLongRope(l)
	} else {
		l.allow("rope_freqs.weight", l.rotated/2)
	}
}

func layQwen2(l *layout) {
	layDecoder(l)
	allowAttentionBiases(l)
	l.allow("output.bias", l.vocabulary)
}

func layQwen3(l *layout) {
	layDecoder(l)
	needHeadNorms(l)
}

func layGemma(l *layout) {
	layDecoder(l)
	l.need("blk.%d.post_attention_norm.weight", l.hidden)
	l.need("blk.%d.post_ffw_norm.weight", l.hidden)
}

// layGemma2 leaves out the output, for which the engine always takes the embedding.
func layGemma2(l *layout) {
	layGemma(l)
	delete(l.rules, outputName)
}

func layGemma3(l *layout) {
	layGemma(l)
	needHeadNorms(l)
}

func layPhi3(l *layout) {
	layFrame(l)
	allowLongRope(l)
	l.need("blk.%d.attn_qkv.weight", l.hidden, l.hidden+2*l.kvHeads*l.headSize)
	l.need("blk.%d.ffn_up.weight", l.hidden, 2*l.feedForward)
	l.need("blk.%d.ffn_down.weight", l.feedForward, l.hidden)
}

func layGPT2(l *layout) {
	layFrame(l)
	fused := l.hidden + 2*l.kvHeads*l.headSize
	l.need("position_embd.weight", l.hidden, l.context)
	l.need("blk.%d.attn_qkv.weight", l.hidden, fused)
	l.need("blk.%d.attn_qkv.bias", fused)
	l.need("blk.%d.ffn_up.weight", l.hidden, l.feedForward)
	l.need("blk.%d.ffn_up.bias", l.feedForward)
	l.need("blk.%d.ffn_down.weight", l.feedForward, l.hidden)
	for _, module := range []string{"output_norm", "blk.%d.attn_norm", "blk.%d.attn_output", "blk.%d.ffn_norm", "blk.%d.ffn_down"} {
		l.need(module+".bias", l.hidden)
	}
}
