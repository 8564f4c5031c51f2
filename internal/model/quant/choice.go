package quant

import (
	"strconv"
	"strings"
)

// Model holds what the choice of a tensor's type depends on, beside the tensor itself.
type Model struct {
	// Architecture is the file's general.architecture, such as "llama".
	Architecture string
	// Layers is the number of transformer blocks.
	Layers int
	// Heads and KVHeads count the query heads and the key-value heads of a layer.
	Heads, KVHeads int
	// Experts counts those of each layer of a mixture.
	Experts int
	// Tied is set when the file has no output.weight, so that the token embedding stands in for it.
	Tied bool
}

// mixtralExperts marks the mixtures whose attention llama.cpp keeps finer: beside the experts it takes little room.
const mixtralExperts = 8

// TypeOf returns the type of a tensor, from its GGUF name (which holds its layer) and its shape in
// GGUF's order: the length of a row comes first.
func (s Scheme) TypeOf(m Model, name string, shape []int64) Type {
	if s == SchemeF32 || staysExact(name, shape) {
		return F32
	}
	if _, role := splitName(name); s != SchemeF16 && m.Experts == mixtralExperts && (role == "attn_k.weight" || role == "attn_v.weight") {
		return fit(Q8_0, shape[0])
	}
	switch s {
	case SchemeQ8:
		return fit(Q8_0, shape[0])
	case SchemeQ6K:
		return fit(Q6_K, shape[0])
	case SchemeQ4KM:
		return fit(m.mixedType(name), shape[0])
	default:
		return F16
	}
}

// staysExact picks out vectors, norms, routers and the tables that the engine adds to its input as they are.
func staysExact(name string, shape []int64) bool {
	rows := int64(1)
	for i := 1; i < len(shape); i++ {
		rows *= shape[i]
	}
	return rows == 1 || !strings.HasSuffix(name, ".weight") || strings.HasSuffix(name, "_norm.weight") ||
		strings.HasSuffix(name, ".ffn_gate_inp.weight") || name == "position_embd.weight" || name == "token_types.weight"
}

// mixedType is the rule of Q4_K_M, which spends more bits where errors cost the most.
func (m Model) mixedType(name string) Type {
	if name == "output.weight" || m.Tied && name == "token_embd.weight" {
		return Q6_K
	}
	layer, role := splitName(name)
	values := role == "attn_v.weight" || role == "attn_qkv.weight"
	switch {
	case (values || role == "ffn_down.weight" || role == "ffn_down_exps.weight") && m.isSensitive(layer):
		return Q6_K
	case values && m.is70B(), role == "attn_output.weight" && m.Experts == mixtralExperts:
		return Q5_K
	default:
		return Q4_K
	}
}

// splitName takes "blk.3.attn_v.weight" apart. A tensor outside the layers has no role.
func splitName(name string) (layer int, role string) {
	rest, inLayer := strings.CutPrefix(name, "blk.")
	number, role, _ := strings.Cut(rest, ".")
	layer, err := strconv.Atoi(number)
	if !inLayer || err != nil {
		return 0, ""
	}
	return layer, role
}

// isSensitive holds for the first and last eighth of the layers, and every third one between.
func (m Model) isSensitive(layer int) bool {
	first, last := m.Layers/8, 7*m.Layers/8
	return layer < first || layer >= last || (layer-first)%3 == 2
}

// is70B tells the size class by depth, as llama.cpp does. There eight query heads share each value
// head, so a further bit for the values is nearly free.
func (m Model) is70B() bool {
	return m.Layers == 80 && (m.Architecture == "qwen2" || m.Architecture == "llama" && m.Heads != m.KVHeads)
}

// fit returns the wanted type or, when its blocks do not fill the row, one that is no coarser.
func fit(wanted Type, rowLength int64) Type {
	if rowLength%int64(wanted.BlockSize()) == 0 {
		return wanted
	}
	switch wanted {
	case Q4_K:
		return fit(Q5_0, rowLength)
	case Q5_K:
		return fit(Q5_1, rowLength)
	case Q6_K:
		return fit(Q8_0, rowLength)
	default:
		return F16
	}
}
