package dequant

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/tiltyard/tiltyard/internal/model/safetensors"
)

// Module holds the tensors of one quantized layer, by the last part of their names.
type Module map[string]*safetensors.Tensor

// Reads reports whether a module's tensor of that name takes part in decoding. So does a "weight" that IsCode.
func (c Config) Reads(name string) bool {
	if c.Method == GPTQ || c.Method == AWQ {
		return slices.Contains([]string{"qweight", "qzeros", "scales", "g_idx"}, name)
	}
	return slices.Contains([]string{"weight_packed", "weight_scale", "weight_scale_inv", "weight_zero_point", "weight_g_idx"}, name)
}

// IsCode reports whether a "weight" of that type holds one code in each byte.
func (c Config) IsCode(dtype string) bool {
	isFloat8 := dtype == "F8_E4M3" || dtype == "F8_E5M2"
	return c.Method == FP8 && isFloat8 || c.Method == CompressedTensors && (isFloat8 || dtype == "I8")
}

// Ignores reports whether a tensor of that name says nothing of the weights. Most are for quantizing activations,
// which the engine keeps in floats.
func Ignores(name string) bool {
	return slices.Contains([]string{
		"weight_shape", "input_scale", "input_scale_ub", "input_zero_point", "activation_scale", "output_scale", "output_zero_point",
		"q_scale", "k_scale", "v_scale", "kv_scale", "k_zero_point", "v_zero_point",
	}, name)
}

// packing is how the codes lie in their tensor.
type packing int

const (
	// bytewise has a row for each output, and a code in each byte.
	bytewise packing = iota
	// rowwise has a row for each output, in which the codes' bits follow one another from the lowest.
	rowwise
	// columnwise is the transpose of that, in words of 32 bits: GPTQ's.
	columnwise
	// shuffled has a row for each input, with the codes of eight outputs in each word: AWQ's.
	shuffled
)

// Matrix describes a quantized matrix whose tensors fit one another.
type Matrix struct {
	// Rows counts its outputs, and Columns its inputs.
	Rows, Columns int64
	// Codes is the large tensor.
	Codes *safetensors.Tensor

	packing packing
	bits    int64
	// order, if there is one, holds each column's group. Zeros may be missing too.
	scales, zeros, order *safetensors.Tensor
	zerosLessOne         bool
	// A scale serves blockRows rows and groupSize columns. There are scaleRows by groups of them.
	blockRows, groupSize, scaleRows, groups int64
}

// Transposed reports whether Decode needs the columns of Codes, as words of 32 bits, and not its rows.
func (m *Matrix) Transposed() bool { return m.packing == columnwise || m.packing == shuffled }

// RowsTogether returns how many rows of the matrix share their words, and so are decoded at once.
func (m *Matrix) RowsTogether() int64 {
	if m.packing == shuffled {
		return awqCodesInWord
	}
	return 1
}

// Tables lists the small tensors, which Load reads.
func (m *Matrix) Tables() []*safetensors.Tensor {
	return slices.DeleteFunc([]*safetensors.Tensor{m.scales, m.zeros, m.order}, func(t *safetensors.Tensor) bool { return t == nil })
}

// TableBytes returns the memory that a Decoder keeps.
func (m *Matrix) TableBytes() int64 { return 6*m.scaleRows*m.groups + 4*m.Columns }

// Describe checks the tensors of a module with so many inputs. Its errors follow the module's name in a sentence.
func (c Config) Describe(module Module, columns int64) (*Matrix, error) {
	m := &Matrix{
		Columns: columns, zerosLessOne: c.zerosLessOne,
		Codes:  cmp.Or(module["qweight"], module["weight_packed"], module["weight"]),
		scales: cmp.Or(module["scales"], module["weight_scale_inv"], module["weight_scale"]),
		zeros:  cmp.Or(module["qzeros"], module["weight_zero_point"]),
		order:  cmp.Or(module["g_idx"], module["weight_g_idx"]),
	}
	switch {
	case m.Codes == nil || len(m.Codes.Shape) != 2 || m.Codes.Elements() == 0:
		return nil, errors.New("has no matrix of quantized weights")
	case m.scales == nil:
		return nil, errors.New("has no scales")
	case len(module) != 1+len(m.Tables()):
		return nil, errors.New("has its weights or its scales in two forms")
	}
	if err := m.describeCodes(c, module["weight_packed"] != nil); err != nil {
		return nil, err
	}
	if err := m.describeScales(c); err != nil {
		return nil, err
	}
	if err := m.checkZeros(); err != nil {
		return nil, err
	}
	if m.order == nil {
		return m, nil
	}
	return m, expect(m.order, "I32", 4, columns)
}

func (m *Matrix) describeCodes(c Config, packed bool) error {
	shape := m.Codes.Shape
	switch {
	case c.Method == AWQ:
		m.packing, m.bits, m.Rows = shuffled, 4, shape[1]*awqCodesInWord
		return expect(m.Codes, "I32", 4, m.Columns, shape[1])
	case c.Method == GPTQ:
		m.packing, m.bits, m.Rows = columnwise, c.bitsOf(m.Columns, shape[0]), shape[1]
		return expect(m.Codes, "I32", 4, words(m.Columns, m.bits), m.Rows)
	case packed:
		m.packing, m.bits, m.Rows = rowwise, c.bitsOf(m.Columns, shape[1]), shape[0]
		return expect(m.Codes, "I32", 4, m.Rows, words(m.Columns, m.bits))
	}
	m.packing, m.bits, m.Rows = bytewise, 8, shape[0]
	return expect(m.Codes, m.Codes.DType, 1, m.Rows, m.Columns)
}

// bitsOf returns the width with which so many codes fill so many words, or else the likeliest.
func (c Config) bitsOf(codes, wordCount int64) int64 {
	widths := append(slices.Clone(c.bits), 4)
	return widths[max(slices.IndexFunc(widths, func(bits int64) bool { return words(codes, bits) == wordCount }), 0)]
}

func (m *Matrix) describeScales(c Config) error {
	shape := append(slices.Clone(m.scales.Shape), 1, 1)
	m.scaleRows, m.groups = shape[0], shape[1]
	if m.Transposed() {
		m.scaleRows, m.groups = shape[1], shape[0]
	}
	_, isFloat := m.scales.Float()
	if !isFloat && (m.scales.DType != "F8_E8M0" || m.scales.Bytes != m.scales.Elements()) {
		return fmt.Errorf("has scales of the type %.20s", m.scales.DType)
	}
	m.blockRows, m.groupSize = partSize(m.Rows, m.scaleRows, c.blockRows), partSize(m.Columns, m.groups, c.groupSizes)
	if len(m.scales.Shape) > 2 || m.blockRows == 0 || m.groupSize == 0 || m.Transposed() && m.scaleRows != m.Rows {
		return fmt.Errorf("has %.40s scales for %d by %d weights", fmt.Sprint(m.scales.Shape), m.Rows, m.Columns)
	}
	return nil
}

// partSize returns the size that cuts a length into so many parts, or 0. Only a stated size may leave the last part short.
func partSize(length, parts int64, stated []int64) int64 {
	for _, size := range stated {
		if (length+size-1)/size == parts {
			return size
		}
	}
	if parts == 0 || length%parts != 0 {
		return 0
	}
	return length / parts
}

func (m *Matrix) checkZeros() error {
	switch {
	case m.zeros == nil && m.Transposed():
		return errors.New("has no zero points")
	case m.zeros == nil:
		return nil
	case m.Transposed():
		return expect(m.zeros, "I32", 4, m.groups, words(m.Rows, m.bits))
	case m.packing == rowwise && m.zeros.DType == "I32":
		return expect(m.zeros, "I32", 4, words(m.scaleRows, m.bits), m.groups)
	case m.packing == rowwise:
		return expect(m.zeros, "I8", 1, m.scales.Shape...)
	case m.Codes.DType != "I8":
		// Older versions of compressed-tensors saved zero points for FP8, which is always symmetric.
		m.zeros = nil
		return nil
	}
	return expect(m.zeros, "I8", 1, m.scales.Shape...)
}

func words(codes, bits int64) int64 { return (codes*bits + 31) / 32 }

func expect(t *safetensors.Tensor, dtype string, elementBytes int64, shape ...int64) error {
	if t.DType != dtype || !slices.Equal(t.Shape, shape) {
		return fmt.Errorf("has %.20s %.40s where it needs %s %v", t.DType, fmt.Sprint(t.Shape), dtype, shape)
	}
	if t.Bytes != elementBytes*t.Elements() {
		return fmt.Errorf("has %d bytes where a shape needs %d", t.Bytes, elementBytes*t.Elements())
	}
	return nil
}
