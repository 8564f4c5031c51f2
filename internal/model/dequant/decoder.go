package dequant

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model/safetensors"
)

// Decoder holds the tables of a matrix. It never changes, so any number of goroutines may decode with it.
type Decoder struct {
	m *Matrix
	// scales and zeros have a row for each block of rows. Without zeros, every group has the one zero point.
	scales []float32
	zeros  []int16
	zero   int16
	order  []uint32
}

// Load reads the matrix's tables.
func (m *Matrix) Load(read safetensors.ReadFunc) (*Decoder, error) {
	d := &Decoder{m: m}
	if m.packing == rowwise {
		// compressed-tensors packs signed codes with half their range added.
		d.zero = 1 << (m.bits - 1)
	}
	for _, load := range []func(safetensors.ReadFunc) error{d.loadScales, d.loadZeros, d.loadOrder} {
		if err := load(read); err != nil {
			return nil, err
		}
	}
	return d, nil
}

func (d *Decoder) loadScales(read safetensors.ReadFunc) error {
	load := read.Floats
	if d.m.scales.DType == "F8_E8M0" {
		load = func(t *safetensors.Tensor) ([]float32, error) {
			data, err := read(t)
			return powersOfTwo(data), err
		}
	}
	scales, err := load(d.m.scales)
	if err != nil {
		return err
	}
	d.scales = scales
	if d.m.Transposed() {
		d.scales = safetensors.Transposed(scales, d.m.groups)
	}
	return nil
}

func powersOfTwo(exponents []byte) []float32 {
	values := make([]float32, len(exponents))
	for i, exponent := range exponents {
		values[i] = float32(math.Ldexp(1, int(exponent)-127))
	}
	return values
}

func (d *Decoder) loadZeros(read safetensors.ReadFunc) error {
	m := d.m
	if m.zeros == nil {
		return nil
	}
	data, err := read(m.zeros)
	if err != nil {
		return err
	}
	d.zeros = make([]int16, m.scaleRows*m.groups)
	if m.zeros.DType == "I8" {
		for i, zero := range data {
			d.zeros[i] = int16(int8(zero)) + d.zero
		}
		return nil
	}
	if m.packing == rowwise {
		data = transposedWords(data, m.zeros.Shape[0])
	}
	codes, groupBytes := make([]float32, m.scaleRows), int64(len(data))/m.groups
	for group := range m.groups {
		m.unpackZeros(codes, data[group*groupBytes:][:groupBytes])
		for row, code := range codes {
			d.zeros[int64(row)*m.groups+group] = int16(code)
		}
	}
	return nil
}

// unpackZeros unpacks the zero points of one group. It may change the data.
func (m *Matrix) unpackZeros(codes []float32, data []byte) {
	switch {
	case m.packing == shuffled:
		for i := range codes {
			codes[i] = awqCode(data[i/awqCodesInWord*4:], i%awqCodesInWord)
		}
	case m.zerosLessOne && m.bits == 3:
		unpack(codes, data, m.bits)
		for i, code := range codes {
			codes[i] = float32((int(code) + 1) % 8)
		}
	case m.zerosLessOne:
		// GPTQModel takes the ones off a whole word, so a zero point of 0 has borrowed from its neighbour.
		ones := uint32(math.MaxUint32) / (1<<m.bits - 1)
		for word := range slices.Chunk(data, 4) {
			binary.LittleEndian.PutUint32(word, binary.LittleEndian.Uint32(word)+ones)
		}
		unpack(codes, data, m.bits)
	default:
		unpack(codes, data, m.bits)
	}
}

func transposedWords(data []byte, rows int64) []byte {
	words := make([][4]byte, len(data)/4)
	for i := range words {
		words[i] = [4]byte(data[4*i:])
	}
	result := make([]byte, 0, len(data))
	for _, word := range safetensors.Transposed(words, rows) {
		result = append(result, word[:]...)
	}
	return result
}

func (d *Decoder) loadOrder(read safetensors.ReadFunc) error {
	m := d.m
	if m.order == nil {
		return nil
	}
	data, err := read(m.order)
	if err != nil {
		return err
	}
	order, inTurn, unset := make([]uint32, m.Columns), true, m.packing != columnwise
	for column := range order {
		order[column] = binary.LittleEndian.Uint32(data[4*column:])
		inTurn = inTurn && int64(order[column]) == int64(column)/m.groupSize
		// compressed-tensors starts with -1 for every column.
		unset = unset && order[column] == math.MaxUint32
	}
	if inTurn || unset {
		return nil
	}
	if int64(slices.Max(order)) >= m.groups {
		return fault.New(fault.InvalidModel, "The tensor %.160s names a group that has no scale.", m.order.Name).WithHint("Quantize the model again.")
	}
	d.order = order
	return nil
}

// Decode fills dst with whole rows, from the first on. Src holds their part of the codes, transposed if the matrix
// says so, and first is a multiple of its RowsTogether.
func (d *Decoder) Decode(dst []float32, src []byte, first int64) {
	m := d.m
	together := m.RowsTogether()
	stride := m.Codes.Bytes / (m.Rows / together)
	for i := range int64(len(dst)) / m.Columns {
		row, codes := dst[i*m.Columns:][:m.Columns], src[i/together*stride:][:stride]
		switch m.packing {
		case bytewise:
			values := byteValues[m.Codes.DType]
			for column, code := range codes {
				row[column] = values[code]
			}
		case shuffled:
			for column := range row {
				row[column] = awqCode(codes[4*column:], int(i%together))
			}
		default:
			unpack(row, codes, m.bits)
		}
		d.scale(row, (first+i)/m.blockRows*m.groups)
	}
}

// scale turns a row of codes into weights, with the tables' entries from start on.
func (d *Decoder) scale(row []float32, start int64) {
	entry := func(group int64) (scale, zero float32) {
		if d.zeros == nil {
			return d.scales[start+group], float32(d.zero)
		}
		return d.scales[start+group], float32(d.zeros[start+group])
	}
	if d.order != nil {
		for column, group := range d.order {
			scale, zero := entry(int64(group))
			row[column] = (row[column] - zero) * scale
		}
		return
	}
	for group := range d.m.groups {
		scale, zero := entry(group)
		part := row[group*d.m.groupSize : min((group+1)*d.m.groupSize, d.m.Columns)]
		for i, code := range part {
			part[i] = (code - zero) * scale
		}
	}
}
