package modeltest

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tiltyard/tiltyard/internal/model/tiny"
)

// Architecture is the start of a class name in transformers.
type Architecture string

// The architectures. All decoders have the tokenizer of package tiny.
const (
	Llama      Architecture = "Llama"
	Mistral    Architecture = "Mistral"
	Qwen2      Architecture = "Qwen2"
	Qwen3      Architecture = "Qwen3"
	Mixtral    Architecture = "Mixtral"
	Qwen3MoE   Architecture = "Qwen3Moe"
	Phi3       Architecture = "Phi3"
	Gemma3     Architecture = "Gemma3"
	GPT2       Architecture = "GPT2"
	BERT       Architecture = "Bert"
	DistilBERT Architecture = "DistilBert"
)

func build(o Options) (*tiny.Checkpoint, error) {
	a := cmp.Or(o.Architecture, Llama)
	if a == BERT || a == DistilBERT {
		return encoder(a, o), nil
	}
	o.Shape.Vocabulary = cmp.Or(o.Shape.Vocabulary, tiny.Tokens()+len(o.AddedTokens))
	if a == Gemma3 {
		o.Shape.Layers = cmp.Or(o.Shape.Layers, 6)
	}
	s := o.Shape.WithDefaults()
	var c *tiny.Checkpoint
	switch a {
	case GPT2:
		c = tiny.GPT2(s, o.Seed)
	case Llama, Mistral, Qwen2, Qwen3, Gemma3:
		c = tiny.Llama(s, o.Seed)
		derive(c, a, s)
	case Mixtral, Qwen3MoE:
		c = tiny.Llama(s, o.Seed)
		derive(c, a, s)
		addExperts(c, a, s, cmp.Or(o.Experts, 8))
	case Phi3:
		c = tiny.Llama(s, o.Seed)
		derive(c, a, s)
		fuse(c, s)
	default:
		return nil, fmt.Errorf("unknown architecture %q", a)
	}
	for _, text := range o.AddedTokens {
		addToken(c, text, false)
	}
	if o.Labels != nil {
		Without("lm_head.weight")(c)
		c.Tensors = append(c.Tensors, tiny.Matrix("score.weight", len(o.Labels), s.Hidden))
		classify(c, a, o.Labels)
	}
	return c, nil
}

// derive turns a Llama into one of its descendants.
func derive(c *tiny.Checkpoint, a Architecture, s tiny.Shape) {
	c.Config["architectures"], c.Config["model_type"] = []string{string(a) + "ForCausalLM"}, strings.ToLower(string(a))
	perLayer := func(name string, size int, mean float64) {
		for i := range s.Layers {
			c.Tensors = append(c.Tensors, tiny.Vector(fmt.Sprintf("model.layers.%d.%s", i, name), size, mean))
		}
	}
	if a == Mistral {
		c.Config["sliding_window"] = nil
	}
	if a == Qwen2 {
		perLayer("self_attn.q_proj.bias", s.Heads*s.HeadSize, 0)
		perLayer("self_attn.k_proj.bias", s.KVHeads*s.HeadSize, 0)
		perLayer("self_attn.v_proj.bias", s.KVHeads*s.HeadSize, 0)
	}
	if a == Qwen3 || a == Qwen3MoE || a == Gemma3 {
		perLayer("self_attn.q_norm.weight", s.HeadSize, 1)
		perLayer("self_attn.k_norm.weight", s.HeadSize, 1)
	}
	if a == Gemma3 {
		c.Config["model_type"], c.Config["query_pre_attn_scalar"], c.Config["sliding_window"] = "gemma3_text", s.HeadSize, 512
		perLayer("pre_feedforward_layernorm.weight", s.Hidden, 1)
		perLayer("post_feedforward_layernorm.weight", s.Hidden, 1)
		for i, t := range c.Tensors {
			if strings.HasSuffix(t.Name, "norm.weight") {
				c.Tensors[i].Mean = 0
			}
		}
	}
}

// addExperts makes a mixture of each feed-forward block.
func addExperts(c *tiny.Checkpoint, a Architecture, s tiny.Shape, experts int) {
	c.Config["num_experts_per_tok"], c.Config["num_local_experts"] = 2, experts
	names := strings.NewReplacer(".mlp.", ".block_sparse_moe.", "gate_proj", "w1", "down_proj", "w2", "up_proj", "w3")
	if a == Qwen3MoE {
		c.Config["model_type"], c.Config["moe_intermediate_size"], c.Config["norm_topk_prob"] = "qwen3_moe", s.FeedForward, true
		names = strings.NewReplacer()
	}
	var tensors []tiny.Tensor
	for _, t := range c.Tensors {
		layer, module, inBlock := strings.Cut(t.Name, ".mlp.")
		if !inBlock {
			tensors = append(tensors, t)
			continue
		}
		for expert := range experts {
			tensors = append(tensors, tiny.Matrix(names.Replace(fmt.Sprintf("%s.mlp.experts.%d.%s", layer, expert, module)), t.Shape[0], t.Shape[1]))
		}
		if module == "down_proj.weight" {
			tensors = append(tensors, tiny.Matrix(names.Replace(layer+".mlp.gate.weight"), experts, s.Hidden))
		}
	}
	c.Tensors = tensors
}

// fuse joins the projections that read the same input, as Phi-3 does.
func fuse(c *tiny.Checkpoint, s tiny.Shape) {
	for i := range s.Layers {
		name := func(module string) string { return fmt.Sprintf("model.layers.%d.%s_proj.weight", i, module) }
		for _, module := range strings.Fields("self_attn.q self_attn.k self_attn.v mlp.gate mlp.up") {
			Without(name(module))(c)
		}
		c.Tensors = append(c.Tensors,
			tiny.Matrix(name("self_attn.qkv"), (s.Heads+2*s.KVHeads)*s.HeadSize, s.Hidden), tiny.Matrix(name("mlp.gate_up"), 2*s.FeedForward, s.Hidden))
	}
}

// addToken gives a token the next id, and returns that.
func addToken(c *tiny.Checkpoint, text string, special bool) int {
	definition := c.Files["tokenizer.json"].(map[string]any)
	added := definition["added_tokens"].([]any)
	id := added[len(added)-1].(map[string]any)["id"].(int) + 1
	definition["added_tokens"] = append(added, tiny.AddedToken(id, text, special))
	return id
}

func classify(c *tiny.Checkpoint, a Architecture, labels []string) {
	names := map[string]string{}
	for i, label := range labels {
		names[strconv.Itoa(i)] = label
	}
	c.Config["architectures"], c.Config["id2label"] = []string{string(a) + "ForSequenceClassification"}, names
}

// encoder returns a BERT or DistilBERT classifier of 512 positions with only vocab.txt for a tokenizer.
func encoder(a Architecture, o Options) *tiny.Checkpoint {
	words := wordList()
	o.Shape.Context, o.Shape.Vocabulary = cmp.Or(o.Shape.Context, 512), cmp.Or(o.Shape.Vocabulary, len(words))
	s := o.Shape.WithDefaults()
	if o.Labels == nil {
		o.Labels = []string{"NEGATIVE", "POSITIVE"}
	}
	c := &tiny.Checkpoint{Seed: o.Seed, Files: map[string]any{"vocab.txt": []byte(strings.Join(words, "\n") + "\n")}}
	dense := func(name string, outputs, inputs int) {
		c.Tensors = append(c.Tensors, tiny.Matrix(name+".weight", outputs, inputs), tiny.Vector(name+".bias", outputs, 0))
	}
	norm := func(name string) {
		c.Tensors = append(c.Tensors, tiny.Vector(name+".weight", s.Hidden, 1), tiny.Vector(name+".bias", s.Hidden, 0))
	}
	family := strings.ToLower(string(a))
	c.Config = map[string]any{"n_layers": s.Layers, "dim": s.Hidden, "hidden_dim": s.FeedForward, "n_heads": s.Heads}
	layer, pooler := "distilbert.transformer.layer.", "pre_classifier"
	modules := strings.Fields("attention.q_lin attention.k_lin attention.v_lin attention.out_lin sa_layer_norm ffn.lin1 ffn.lin2 output_layer_norm")
	if a == BERT {
		c.Config = map[string]any{"num_hidden_layers": s.Layers, "hidden_size": s.Hidden, "intermediate_size": s.FeedForward, "num_attention_heads": s.Heads}
		layer, pooler = "bert.encoder.layer.", "bert.pooler.dense"
		modules = strings.Fields(`attention.self.query attention.self.key attention.self.value attention.output.dense
			attention.output.LayerNorm intermediate.dense output.dense output.LayerNorm`)
		c.Tensors = append(c.Tensors, tiny.Matrix("bert.embeddings.token_type_embeddings.weight", 2, s.Hidden))
	}
	c.Config["model_type"], c.Config["max_position_embeddings"], c.Config["vocab_size"] = family, s.Context, s.Vocabulary
	c.Tensors = append(c.Tensors,
		tiny.Matrix(family+".embeddings.word_embeddings.weight", s.Vocabulary, s.Hidden),
		tiny.Matrix(family+".embeddings.position_embeddings.weight", s.Context, s.Hidden))
	norm(family + ".embeddings.LayerNorm")
	for i := range s.Layers {
		prefix := layer + strconv.Itoa(i) + "."
		for _, module := range modules[:4] {
			dense(prefix+module, s.Hidden, s.Hidden)
		}
		norm(prefix + modules[4])
		dense(prefix+modules[5], s.FeedForward, s.Hidden)
		dense(prefix+modules[6], s.Hidden, s.FeedForward)
		norm(prefix + modules[7])
	}
	dense(pooler, s.Hidden, s.Hidden)
	dense("classifier", len(o.Labels), s.Hidden)
	classify(c, a, o.Labels)
	return c
}

func wordList() []string {
	words := append(strings.Fields("[PAD] [UNK] [CLS] [SEP] [MASK]"), strings.Fields(tiny.Words)...)
	for r := '!'; r <= '~'; r++ {
		if text := strings.ToLower(string(r)); !slices.Contains(words, "##"+text) {
			words = append(words, "##"+text)
			if !slices.Contains(words, text) {
				words = append(words, text)
			}
		}
	}
	return words
}
