// Package quant encodes weights in the block formats of GGUF files, and chooses the format of each
// tensor. Both its choices and its bytes are those of llama.cpp's llama-quantize.
package quant

import "fmt"

// Type is the encoding of a tensor. Its value is the id that a GGUF file stores.
type Type uint32

// The types that Encode writes. It reads F32, F16 and BF16.
//
//nolint:revive // These are the names that GGUF gives them.
const (
	F32  Type = 0
	F16  Type = 1
	Q5_0 Type = 6
	Q5_1 Type = 7
	Q8_0 Type = 8
	Q4_K Type = 12
	Q5_K Type = 13
	Q6_K Type = 14
	BF16 Type = 30
)

// layout says how many weights share a block, and in how many bytes.
type layout struct {
	name           string
	weights, bytes int
}

var layouts = [...]layout{
	F32:  {"F32", 1, 4},
	F16:  {"F16", 1, 2},
	BF16: {"BF16", 1, 2},
	Q5_0: {"Q5_0", 32, 22},
	Q5_1: {"Q5_1", 32, 24},
	Q8_0: {"Q8_0", 32, 34},
	Q4_K: {"Q4_K", 256, 144},
	Q5_K: {"Q5_K", 256, 176},
	Q6_K: {"Q6_K", 256, 210},
}

func (t Type) layout() layout {
	if t >= Type(len(layouts)) {
		return layout{}
	}
	return layouts[t]
}

// String returns the name of the type, such as "Q4_K".
func (t Type) String() string {
	if name := t.layout().name; name != "" {
		return name
	}
	return fmt.Sprintf("Type(%d)", uint32(t))
}

// BlockSize returns the number of weights in a block, or 0 for an unknown type. A row holds whole blocks.
func (t Type) BlockSize() int { return t.layout().weights }

// BlockBytes returns the encoded size of a block, or 0 for an unknown type.
func (t Type) BlockBytes() int { return t.layout().bytes }

// RowBytes returns the encoded size of so many weights, which must fill whole blocks.
func (t Type) RowBytes(weights int64) int64 {
	l := t.layout()
	return weights / int64(max(l.weights, 1)) * int64(l.bytes)
}

// IsFloat reports whether the type is F32, F16 or BF16.
func (t Type) IsFloat() bool { return t.BlockSize() == 1 }
