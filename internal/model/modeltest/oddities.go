package modeltest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tiltyard/tiltyard/internal/model/tiny"
)

// Oddity changes a checkpoint in one of the ways in which real ones differ from the usual.
type Oddity func(*tiny.Checkpoint)

// TokenWithoutRow adds the token [PAD] and leaves the embedding as it is.
func TokenWithoutRow(c *tiny.Checkpoint) { addToken(c, "[PAD]", true) }

// RowsWithoutTokens gives a decoder's embedding seven more rows than the tokenizer has tokens.
func RowsWithoutTokens(c *tiny.Checkpoint) { growEmbedding(c, 7) }

// BareNames drops "model." and "transformer." from the tensors' names.
func BareNames(c *tiny.Checkpoint) {
	for i, t := range c.Tensors {
		c.Tensors[i].Name = strings.TrimPrefix(strings.TrimPrefix(t.Name, "model."), "transformer.")
	}
}

// Buffers adds the tensors that older versions of transformers saved although they are no weights:
// GPT-2's attn.bias and attn.masked_bias, or Llama's rotary_emb.inv_freq.
func Buffers(c *tiny.Checkpoint) {
	buffers := []tiny.Tensor{tiny.Vector("model.layers.0.self_attn.rotary_emb.inv_freq", 16, 1)}
	if c.Config["model_type"] == "gpt2" {
		buffers = []tiny.Tensor{
			{Name: "transformer.h.0.attn.bias", Shape: []int{1, 1, 8, 8}, Mean: 1},
			{Name: "transformer.h.0.attn.masked_bias", Mean: -1e4},
		}
	}
	c.Tensors = append(c.Tensors, buffers...)
}

// AddsEOS makes the tokenizer of a decoder close every text with the end token.
func AddsEOS(c *tiny.Checkpoint) {
	config := c.Files["tokenizer_config.json"].(map[string]any)
	config["add_eos_token"] = true
	if template, ok := c.Files["tokenizer.json"].(map[string]any)["post_processor"].(map[string]any); ok {
		eos := map[string]any{"SpecialToken": map[string]any{"id": config["eos_token"], "type_id": 0}}
		template["single"] = append(template["single"].([]any), eos)
	}
}

// SeveralEnds adds the end tokens <end1> to <end4>, which only generation_config.json names as such.
func SeveralEnds(c *tiny.Checkpoint) {
	ends := []any{c.Config["eos_token_id"]}
	for i := range 4 {
		ends = append(ends, addToken(c, fmt.Sprintf("<end%d>", i+1), true))
	}
	growEmbedding(c, 4)
	c.Files["generation_config.json"] = map[string]any{"eos_token_id": ends}
}

// Consolidated shards the weights and puts a consolidated.safetensors beside them, which fails whoever reads it.
func Consolidated(c *tiny.Checkpoint) {
	c.Shards = max(c.Shards, 2)
	c.Files["consolidated.safetensors"] = []byte("the same weights under other names")
}

// Tied makes the embedding of a Llama or one of its descendants serve as the output too.
func Tied(c *tiny.Checkpoint) {
	c.Config["tie_word_embeddings"] = true
	Without("lm_head.weight")(c)
}

// ChatMLTemplate gives the tokenizer a chat template with the markers of ChatML.
func ChatMLTemplate(c *tiny.Checkpoint) {
	c.Files["tokenizer_config.json"].(map[string]any)["chat_template"] = "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}" +
		"{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
}

// Without removes a tensor.
func Without(name string) Oddity {
	return func(c *tiny.Checkpoint) {
		c.Tensors = slices.DeleteFunc(c.Tensors, func(t tiny.Tensor) bool { return t.Name == name })
	}
}

// Setting sets a key of config.json.
func Setting(key string, value any) Oddity {
	return func(c *tiny.Checkpoint) { c.Config[key] = value }
}

func growEmbedding(c *tiny.Checkpoint, rows int) {
	c.Config["vocab_size"] = c.Config["vocab_size"].(int) + rows
	for _, t := range c.Tensors {
		for _, suffix := range []string{"embed_tokens.weight", "lm_head.weight", "wte.weight"} {
			if strings.HasSuffix(t.Name, suffix) {
				t.Shape[0] += rows
			}
		}
	}
}
