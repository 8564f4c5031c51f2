package quant_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/model/quant"
)

func TestTypeOf(t *testing.T) {
	t.Parallel()
	small := quant.Model{Architecture: "llama", Layers: 16, Heads: 8, KVHeads: 2}
	tied, deep, deepUngrouped := small, small, small
	tied.Tied = true
	deep.Layers = 80
	deepUngrouped.Layers, deepUngrouped.KVHeads = 80, 8

	for _, c := range []struct {
		model quant.Model
		name  string
		shape []int64
		want  string // under F16, Q8_0, Q6_K and Q4_K_M
	}{
		{small, "blk.3.attn_q.weight", []int64{256, 4}, "[F16 Q8_0 Q6_K Q4_K]"},
		{small, "blk.3.attn_q.weight", []int64{576, 4}, "[F16 Q8_0 Q8_0 Q5_0]"},
		{small, "blk.3.attn_q.weight", []int64{40, 256}, "[F16 F16 F16 F16]"},
		{small, "output.weight", []int64{256, 4}, "[F16 Q8_0 Q6_K Q6_K]"},
		{small, "output.weight", []int64{576, 4}, "[F16 Q8_0 Q8_0 Q8_0]"},
		{small, "token_embd.weight", []int64{256, 4}, "[F16 Q8_0 Q6_K Q4_K]"},
		{tied, "token_embd.weight", []int64{256, 4}, "[F16 Q8_0 Q6_K Q6_K]"},
		{deep, "blk.10.attn_v.weight", []int64{256, 4}, "[F16 Q8_0 Q6_K Q5_K]"},
		{deep, "blk.10.attn_v.weight", []int64{576, 4}, "[F16 Q8_0 Q8_0 Q5_1]"},
		{deep, "blk.10.ffn_down.weight", []int64{256, 4}, "[F16 Q8_0 Q6_K Q4_K]"},
		{deepUngrouped, "blk.10.attn_v.weight", []int64{256, 4}, "[F16 Q8_0 Q6_K Q4_K]"},
		{small, "blk.0.attn_norm.weight", []int64{256, 4}, "[F32 F32 F32 F32]"},
		{small, "blk.0.attn_v.bias", []int64{256}, "[F32 F32 F32 F32]"},
		{small, "rope_freqs.weight", []int64{256}, "[F32 F32 F32 F32]"},
		{small, "cls.output.weight", []int64{256, 1}, "[F32 F32 F32 F32]"},
		{small, "position_embd.weight", []int64{256, 4}, "[F32 F32 F32 F32]"},
		{small, "token_types.weight", []int64{256, 2}, "[F32 F32 F32 F32]"},
	} {
		require.Equal(t, quant.F32, quant.SchemeF32.TypeOf(c.model, c.name, c.shape))
		var got []quant.Type
		for _, s := range quant.Schemes() {
			got = append(got, s.TypeOf(c.model, c.name, c.shape))
		}
		require.Equal(t, c.want, fmt.Sprint(got), "%s %v of %+v", c.name, c.shape, c.model)
	}
}

func TestQ4KMSpendsMoreBitsOnSomeLayers(t *testing.T) {
	t.Parallel()
	m := quant.Model{Architecture: "llama", Layers: 16}
	for _, role := range []string{"attn_v", "attn_qkv", "ffn_down"} {
		var finer []int
		for layer := range m.Layers {
			if quant.SchemeQ4KM.TypeOf(m, fmt.Sprintf("blk.%d.%s.weight", layer, role), []int64{256, 4}) == quant.Q6_K {
				finer = append(finer, layer)
			}
		}
		require.Equal(t, []int{0, 1, 4, 7, 10, 13, 14, 15}, finer, role)
	}
}
