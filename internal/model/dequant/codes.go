package dequant

import (
	"encoding/binary"
	"math"
)

const awqCodesInWord = 8

// awqCode returns the code of one of a word's eight outputs. The even ones lie in its low half.
func awqCode(word []byte, output int) float32 {
	return float32(binary.LittleEndian.Uint32(word) >> (output/2*4 + output%2*16) & 0xf)
}

// unpack reads codes of up to 8 bits, which follow one another from the lowest bit of the first byte.
func unpack(codes []float32, data []byte, bits int64) {
	if bits == 4 && len(codes)%2 == 0 {
		for i, pair := range data[:len(codes)/2] {
			codes[2*i], codes[2*i+1] = float32(pair&0xf), float32(pair>>4)
		}
		return
	}
	pending, count, next := uint32(0), int64(0), 0
	for i := range codes {
		if count < bits {
			pending |= uint32(data[next]) << count
			count, next = count+8, next+1
		}
		codes[i] = float32(pending & (1<<bits - 1))
		pending, count = pending>>bits, count-bits
	}
}

// byteValues gives the number that each byte stands for, by the tensor's type.
var byteValues = map[string]*[256]float32{
	"I8": tabulate(func(code byte) float64 { return float64(int8(code)) }),
	"F8_E4M3": tabulate(func(code byte) float64 {
		if code&0x7f == 0x7f {
			return math.NaN()
		}
		return float8(code, 3, 7)
	}),
	"F8_E5M2": tabulate(func(code byte) float64 {
		if code&0x7c == 0x7c {
			return math.NaN()
		}
		return float8(code, 2, 15)
	}),
}

func tabulate(value func(byte) float64) *[256]float32 {
	var values [256]float32
	for code := range values {
		values[code] = float32(value(byte(code)))
	}
	return &values
}

// float8 returns a finite float of one byte, whose mantissa has so many bits.
func float8(code byte, mantissaBits, bias int) float64 {
	exponent, mantissa := int(code&0x7f)>>mantissaBits, int(code)&(1<<mantissaBits-1)
	if exponent > 0 {
		mantissa += 1 << mantissaBits
	}
	return math.Copysign(math.Ldexp(float64(mantissa), max(exponent, 1)-bias-mantissaBits), float64(int8(code)))
}
