package quant

import (
	"errors"
	"fmt"
	"unsafe"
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
	return fastest.encode(dst, to, src, from)
}

// Decode widens the weights in src, of the float type from, into dst, which must have their number.
// It passes on NaN and infinity, for EncodeFloats to report.
func Decode(dst []float32, src []byte, from Type) error {
	if err := Encode(floatBytes(dst), F32, src, from); !errors.Is(err, ErrNotFinite) {
		return err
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
