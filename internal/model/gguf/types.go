package gguf

import (
	"encoding/binary"

	"github.com/tiltyard/tiltyard/internal/model/quant"
)

// Format is how a tensor's type lays out its weights. It covers the types that package quant cannot encode, too.
type Format struct {
	Name string
	// Weights share a block of so many Bytes. A row holds whole blocks.
	Weights, Bytes int64
	// scales holds the offsets of the 16-bit floats by which a block's weights are multiplied or shifted.
	scales []int
}

// formats has the types of ggml in which a model's weights can be, by their ids.
var formats = map[quant.Type]Format{
	0:  {"F32", 1, 4, nil},
	1:  {"F16", 1, 2, nil},
	2:  {"Q4_0", 32, 18, []int{0}},
	3:  {"Q4_1", 32, 20, []int{0, 2}},
	6:  {"Q5_0", 32, 22, []int{0}},
	7:  {"Q5_1", 32, 24, []int{0, 2}},
	8:  {"Q8_0", 32, 34, []int{0}},
	10: {"Q2_K", 256, 84, []int{80, 82}},
	11: {"Q3_K", 256, 110, []int{108}},
	12: {"Q4_K", 256, 144, []int{0, 2}},
	13: {"Q5_K", 256, 176, []int{0, 2}},
	14: {"Q6_K", 256, 210, []int{208}},
	16: {"IQ2_XXS", 256, 66, []int{0}},
	17: {"IQ2_XS", 256, 74, []int{0}},
	18: {"IQ3_XXS", 256, 98, []int{0}},
	19: {"IQ1_S", 256, 50, []int{0}},
	20: {"IQ4_NL", 32, 18, []int{0}},
	21: {"IQ3_S", 256, 110, []int{0}},
	22: {"IQ2_S", 256, 82, []int{0}},
	23: {"IQ4_XS", 256, 136, []int{0}},
	29: {"IQ1_M", 256, 56, nil},
	30: {"BF16", 1, 2, nil},
	34: {"TQ1_0", 256, 54, []int{52}},
	35: {"TQ2_0", 256, 66, []int{64}},
	39: {"MXFP4", 32, 17, nil},
	40: {"NVFP4", 64, 36, nil},
	41: {"Q1_0", 128, 18, []int{0}},
}

// FormatOf returns a type's format, whose Weights is 0 if it is unknown.
func FormatOf(t quant.Type) Format { return formats[t] }

// ScalesAreFinite reports whether no block is scaled by NaN or infinity.
func (f Format) ScalesAreFinite(blocks []byte) bool {
	const exponent = 0x7C00
	for _, offset := range f.scales {
		for at := offset; at < len(blocks); at += int(f.Bytes) {
			if binary.LittleEndian.Uint16(blocks[at:])&exponent == exponent {
				return false
			}
		}
	}
	return true
}
