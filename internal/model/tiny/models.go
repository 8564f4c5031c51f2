package tiny

import (
	"fmt"

	"github.com/tiltyard/tiltyard/internal/model/quant"
)

// Llama returns a LlamaForCausalLM in BF16, whose control tokens are <s> and </s>.
func Llama(shape Shape, seed uint64) *Checkpoint {
	s := shape.WithDefaults()
	c := &Checkpoint{Seed: seed, DType: quant.BF16, Files: tokenizerFiles("<s>", "</s>", true), Config: map[string]any{
		"architectures": []string{"LlamaForCausalLM"}, "model_type": "llama",
		"num_hidden_layers": s.Layers, "hidden_size": s.Hidden, "intermediate_size": s.FeedForward,
		"num_attention_heads": s.Heads, "num_key_value_heads": s.KVHeads, "head_dim": s.HeadSize,
		"max_position_embeddings": s.Context, "vocab_size": s.Vocabulary, "rms_norm_eps": 1e-5, "rope_theta": 10000,
		"tie_word_embeddings": false, "bos_token_id": Tokens() - 2, "eos_token_id": Tokens() - 1,
	}}
	c.Tensors = []Tensor{embedding("model.embed_tokens.weight", s)}
	for i := range s.Layers {
		name := func(module string) string { return fmt.Sprintf("model.layers.%d.%s.weight", i, module) }
		c.Tensors = append(c.Tensors,
			Vector(name("input_layernorm"), s.Hidden, 1),
			Matrix(name("self_attn.q_proj"), s.Heads*s.HeadSize, s.Hidden),
			Matrix(name("self_attn.k_proj"), s.KVHeads*s.HeadSize, s.Hidden),
			Matrix(name("self_attn.v_proj"), s.KVHeads*s.HeadSize, s.Hidden),
			Matrix(name("self_attn.o_proj"), s.Hidden, s.Heads*s.HeadSize),
			Vector(name("post_attention_layernorm"), s.Hidden, 1),
			Matrix(name("mlp.gate_proj"), s.FeedForward, s.Hidden),
			Matrix(name("mlp.up_proj"), s.FeedForward, s.Hidden),
			Matrix(name("mlp.down_proj"), s.Hidden, s.FeedForward),
		)
	}
	c.Tensors = append(c.Tensors, finalNorm("model.norm.weight", s), embedding("lm_head.weight", s))
	return c
}

// GPT2 returns a GPT2LMHeadModel in F32, whose end token is <|endoftext|>.
func GPT2(shape Shape, seed uint64) *Checkpoint {
	s := shape.WithDefaults()
	c := &Checkpoint{Seed: seed, DType: quant.F32, Files: tokenizerFiles("<|startoftext|>", "<|endoftext|>", false), Config: map[string]any{
		"architectures": []string{"GPT2LMHeadModel"}, "model_type": "gpt2",
		"n_layer": s.Layers, "n_embd": s.Hidden, "n_inner": s.FeedForward, "n_head": s.Heads,
		"n_positions": s.Context, "vocab_size": s.Vocabulary, "layer_norm_epsilon": 1e-5,
		"bos_token_id": Tokens() - 2, "eos_token_id": Tokens() - 1,
	}}
	c.Tensors = []Tensor{
		embedding("transformer.wte.weight", s),
		{Name: "transformer.wpe.weight", Shape: []int{s.Context, s.Hidden}, Deviation: 0.05},
	}
	for i := range s.Layers {
		name := func(part string) string { return fmt.Sprintf("transformer.h.%d.%s", i, part) }
		norm := func(module string) {
			c.Tensors = append(c.Tensors, Vector(name(module+".weight"), s.Hidden, 1), Vector(name(module+".bias"), s.Hidden, 0))
		}
		conv1D := func(module string, inputs, outputs int) {
			c.Tensors = append(c.Tensors, Matrix(name(module+".weight"), inputs, outputs), Vector(name(module+".bias"), outputs, 0))
		}
		norm("ln_1")
		conv1D("attn.c_attn", s.Hidden, 3*s.Hidden)
		conv1D("attn.c_proj", s.Hidden, s.Hidden)
		norm("ln_2")
		conv1D("mlp.c_fc", s.Hidden, s.FeedForward)
		conv1D("mlp.c_proj", s.FeedForward, s.Hidden)
	}
	c.Tensors = append(c.Tensors, finalNorm("transformer.ln_f.weight", s), Vector("transformer.ln_f.bias", s.Hidden, 0))
	return c
}
