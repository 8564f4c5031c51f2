package quant

import (
	"slices"
	"strings"

	"github.com/tiltyard/tiltyard/internal/fault"
)

// Scheme is the quantization of a whole model: a rule that gives each tensor its Type.
type Scheme string

// The schemes, from the largest files to the smallest.
const (
	// SchemeF32 loses nothing. It is for small reward models, and for export: a reference, or the input of another quantizer.
	SchemeF32  Scheme = "F32"
	SchemeF16  Scheme = "F16"
	SchemeQ8   Scheme = "Q8_0"
	SchemeQ6K  Scheme = "Q6_K"
	SchemeQ4KM Scheme = "Q4_K_M"
)

// Schemes lists the schemes that are meant for serving, from the largest files to the smallest.
func Schemes() []Scheme { return []Scheme{SchemeF16, SchemeQ8, SchemeQ6K, SchemeQ4KM} }

// ParseScheme reads the name of a scheme in any case.
func ParseScheme(name string) (Scheme, error) {
	s := Scheme(strings.ToUpper(strings.TrimSpace(name)))
	if s != SchemeF32 && !slices.Contains(Schemes(), s) {
		return "", fault.New(fault.InvalidInput, "%q is not a known quantization.", name).
			WithHint("Use F16, Q8_0, Q6_K or Q4_K_M.")
	}
	return s, nil
}

// DefaultScheme returns the scheme for a model of so many parameters. Below three billion, Q4_K_M
// saves little and answers more slowly than Q8_0.
func DefaultScheme(parameters int64) Scheme {
	if parameters < 3e9 {
		return SchemeQ8
	}
	return SchemeQ4KM
}

// FileType returns the value of a GGUF file's general.file_type.
func (s Scheme) FileType() uint32 {
	switch s {
	case SchemeF32:
		return 0
	case SchemeQ8:
		return 7
	case SchemeQ6K:
		return 18
	case SchemeQ4KM:
		return 15
	default:
		return 1
	}
}
