package quanttest

import (
	"encoding/binary"

	"github.com/x448/float16"

	"github.com/tiltyard/tiltyard/internal/model/quant"
)

// WeightAt reads weight i of a run of blocks by the format's definition, sharing nothing with the kernels.
func WeightAt(t quant.Type, blocks []byte, i int) float64 {
	b, i := blocks[i/t.BlockSize()*t.BlockBytes():], i%t.BlockSize()
	fiveBits := func(b []byte) int { return bitsAt(b[4+i%16], i/16*4, 4) | bitsAt(b[i/8], i%8, 1)<<4 }
	nibble := func(b []byte) int { return bitsAt(b[i/64*32+i%32], i/32%2*4, 4) }
	switch t {
	case quant.Q8_0:
		return half(b) * float64(int8(b[2+i]))
	case quant.Q5_0:
		return half(b) * float64(fiveBits(b[2:])-16)
	case quant.Q5_1:
		return half(b)*float64(fiveBits(b[4:])) + half(b[2:])
	case quant.Q4_K:
		return affineWeight(b, i/32, nibble(b[16:]))
	case quant.Q5_K:
		return affineWeight(b, i/32, nibble(b[48:])|bitsAt(b[16+i%32], i/32, 1)<<4)
	default:
		level := bitsAt(b[i/128*64+i%64], i/64%2*4, 4) | bitsAt(b[128+i/128*32+i%32], i/32%4*2, 2)<<4
		return half(b[208:]) * float64(int8(b[192+i/16])) * float64(level-32)
	}
}

func affineWeight(b []byte, run, level int) float64 {
	scale, drop := bitsAt(b[4+run], 0, 6), bitsAt(b[8+run], 0, 6)
	if run >= 4 {
		scale = bitsAt(b[8+run], 0, 4) | bitsAt(b[run], 6, 2)<<4
		drop = bitsAt(b[8+run], 4, 4) | bitsAt(b[4+run], 6, 2)<<4
	}
	return half(b)*float64(scale*level) - half(b[2:])*float64(drop)
}

func half(b []byte) float64 {
	return float64(float16.Frombits(binary.LittleEndian.Uint16(b)).Float32())
}

func bitsAt(b byte, shift, width int) int { return int(b) >> shift & (1<<width - 1) }
