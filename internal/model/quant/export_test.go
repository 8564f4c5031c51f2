package quant

// EncodeFunc has the signature of Encode.
type EncodeFunc func(dst []byte, to Type, src []byte, from Type) error

// Encoders returns every kernel that this processor runs, by name.
func Encoders() map[string]EncodeFunc {
	all := map[string]EncodeFunc{}
	for _, k := range kernels() {
		all[string(k)] = k.encode
	}
	return all
}
