package quant

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"unsafe"

	"github.com/x448/float16"
)

// The faults in weights that Encode reports. The caller knows the tensor, and words them for users.
var (
	ErrNotFinite = errors.New("a weight is NaN or infinite")
	ErrOverflow  = errors.New("a weight is too large for the type")
)

// Encode converts the weights in src, of the float type from, to the type to. They must fill whole
// blocks, as whole rows do, and dst must have exactly their encoded size and not overlap src. Neither
// needs any alignment. Encode keeps no state, allocates nothing and may run on many goroutines.
//
// It returns ErrNotFinite or ErrOverflow for weights that cannot be stored; dst then holds nothing of use.
func Encode(dst []byte, to Type, src []byte, from Type) error {
	n, err := count(len(dst), to, len(src), from)
	if err != nil {
		return err
	}
	var block [32]float32
	for step := to.BlockSize(); n > 0; n -= step {
		x := block[:min(step, 32)]
		if err := Decode(x, src[:len(x)*from.BlockBytes()], from); err != nil {
			return err
		}
		var top float32
		for _, v := range x {
			if v-v != 0 {
				return ErrNotFinite
			}
			top = max(top, v, -v)
		}
		var h float16.Float16
		switch to {
		case F32:
			binary.LittleEndian.PutUint32(dst, math.Float32bits(x[0]))
		case F16:
			h = float16.Fromfloat32(x[0])
			binary.LittleEndian.PutUint16(dst, h.Bits())
		case Q8_0:
			d := top / 127
			h = float16.Fromfloat32(d)
			binary.LittleEndian.PutUint16(dst, h.Bits())
			if d != 0 {
				d = 1 / d
			}
			for i, v := range x {
				dst[2+i] = byte(int8(math.Round(float64(v * d))))
			}
		default:
			return fmt.Errorf("quant: no encoder for %s", to)
		}
		if h.IsInf(0) {
			return ErrOverflow
		}
		src, dst = src[step*from.BlockBytes():], dst[to.BlockBytes():]
	}
	return nil
}

// Decode widens the weights in src, of the float type from, into dst, which must have their number.
func Decode(dst []float32, src []byte, from Type) error {
	if _, err := count(4*len(dst), F32, len(src), from); err != nil {
		return err
	}
	for i := range dst {
		switch from {
		case F32:
			dst[i] = math.Float32frombits(binary.LittleEndian.Uint32(src[4*i:]))
		case F16:
			dst[i] = float16.Frombits(binary.LittleEndian.Uint16(src[2*i:])).Float32()
		default:
			dst[i] = math.Float32frombits(uint32(binary.LittleEndian.Uint16(src[2*i:])) << 16)
		}
	}
	return nil
}

// EncodeFloats is Encode for weights that the caller has decoded and changed.
func EncodeFloats(dst []byte, to Type, src []float32) error {
	return Encode(dst, to, floatBytes(src), F32)
}

// floatBytes relies on the processor being little-endian, as GGUF and safetensors are.
func floatBytes(x []float32) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(x))), 4*len(x))
}

// count returns the number of weights, once it has checked that both buffers hold just so many.
func count(dstBytes int, to Type, srcBytes int, from Type) (int, error) {
	if !from.IsFloat() || to.BlockSize() == 0 {
		return 0, fmt.Errorf("quant: cannot convert %s to %s", from, to)
	}
	n := srcBytes / from.BlockBytes()
	if srcBytes%from.BlockBytes() != 0 || n%to.BlockSize() != 0 {
		return 0, fmt.Errorf("quant: %d bytes of %s do not fill whole blocks of %s", srcBytes, from, to)
	}
	if want := to.RowBytes(int64(n)); int64(dstBytes) != want {
		return 0, fmt.Errorf("quant: %d weights take %d bytes as %s, not %d", n, want, to, dstBytes)
	}
	return n, nil
}
