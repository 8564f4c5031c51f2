// Package safetensors reads and writes the headers of safetensors files: a length of 8 bytes and a
// JSON table of tensors, which their data follows.
package safetensors

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tiltyard/tiltyard/internal/model/quant"
)

const (
	lengthBytes = 8
	metadataKey = "__metadata__"
	// maxBytes keeps every sum of sizes far from overflowing.
	maxBytes = 1 << 46
)

// MaxTensors bounds the tensors of a model. Qwen3 235B has 37,000, and twice as many in FP8.
const MaxTensors = 1 << 17

// Header describes a file.
type Header struct {
	// Tensors are in the order of their data, and do not overlap.
	Tensors  []Tensor
	Metadata map[string]string
	// DataStart is the length of the header, and Size that of the whole file.
	DataStart, Size int64
	// Digest is the SHA-256 of the file up to DataStart.
	Digest [sha256.Size]byte
}

// Tensor is an entry of a Header.
type Tensor struct {
	Name string
	// DType is the format's name for the element type, such as "BF16".
	DType string
	// Shape has the slowest dimension first.
	Shape []int64
	// Offset counts from the start of the file.
	Offset, Bytes int64
}

// Elements returns the number of weights.
func (t Tensor) Elements() int64 {
	n := int64(1)
	for _, size := range t.Shape {
		n *= size
	}
	return n
}

// Float returns the tensor's type if that is F32, F16 or BF16.
func (t Tensor) Float() (quant.Type, bool) {
	for _, kind := range [...]quant.Type{quant.F32, quant.F16, quant.BF16} {
		if t.DType == kind.String() {
			return kind, true
		}
	}
	return 0, false
}

type entry struct {
	DType   string  `json:"dtype"`
	Shape   []int64 `json:"shape"`
	Offsets []int64 `json:"data_offsets"`
}

// Parse reads the header at the start of data. Its errors complete the sentence "The file is damaged: ".
func Parse(data []byte) (*Header, error) {
	if len(data) < lengthBytes || binary.LittleEndian.Uint64(data) > uint64(len(data)-lengthBytes) {
		return nil, fmt.Errorf("it ends inside its header, after %d bytes", len(data))
	}
	data = data[:lengthBytes+binary.LittleEndian.Uint64(data)]
	// A tensor has four keys. Tiny entries would take many times their size in memory.
	if bytes.Count(data, []byte(":")) > 5*MaxTensors {
		return nil, fmt.Errorf("its header has more entries than %d tensors need", MaxTensors)
	}
	var table map[string]json.RawMessage
	if err := json.Unmarshal(data[lengthBytes:], &table); err != nil {
		return nil, fmt.Errorf("its header is no JSON table (%w)", err)
	}
	h := &Header{DataStart: int64(len(data)), Digest: sha256.Sum256(data)}
	for name, raw := range table {
		if name == metadataKey {
			// Some writers put other values than strings here, which do no harm.
			_ = json.Unmarshal(raw, &h.Metadata)
			continue
		}
		t, err := parseTensor(name, raw, h.DataStart)
		if err != nil {
			return nil, err
		}
		h.Tensors = append(h.Tensors, t)
	}
	slices.SortFunc(h.Tensors, func(a, b Tensor) int {
		return cmp.Or(cmp.Compare(a.Offset, b.Offset), cmp.Compare(a.Bytes, b.Bytes), cmp.Compare(a.Name, b.Name))
	})
	h.Size = h.DataStart
	for _, t := range h.Tensors {
		if t.Offset < h.Size {
			return nil, fmt.Errorf("the tensor %.120q overlaps another", t.Name)
		}
		h.Size = t.Offset + t.Bytes
	}
	return h, nil
}

func parseTensor(name string, raw []byte, dataStart int64) (Tensor, error) {
	var e entry
	if json.Unmarshal(raw, &e) != nil || len(e.Offsets) != 2 || e.Offsets[0] < 0 || e.Offsets[1] < e.Offsets[0] || e.Offsets[1] > maxBytes {
		return Tensor{}, fmt.Errorf("the entry of the tensor %.120q is malformed", name)
	}
	elements := int64(1)
	for _, size := range e.Shape {
		if size < 0 || size > 0 && elements > maxBytes/size {
			return Tensor{}, fmt.Errorf("the tensor %.120q has an impossible shape", name)
		}
		elements *= size
	}
	t := Tensor{Name: name, DType: e.DType, Shape: e.Shape, Offset: dataStart + e.Offsets[0], Bytes: e.Offsets[1] - e.Offsets[0]}
	if kind, ok := t.Float(); ok && kind.RowBytes(elements) != t.Bytes {
		return Tensor{}, fmt.Errorf("the tensor %.120q has %d bytes where its shape needs %d", name, t.Bytes, kind.RowBytes(elements))
	}
	return t, nil
}

// EncodeHeader returns the header of a file in which the tensors' data follow one another in the
// given order. It ignores their offsets.
func EncodeHeader(tensors []Tensor, metadata map[string]string) ([]byte, error) {
	table := map[string]any{metadataKey: metadata}
	offset := int64(0)
	for _, t := range tensors {
		table[t.Name] = entry{DType: t.DType, Shape: append([]int64{}, t.Shape...), Offsets: []int64{offset, offset + t.Bytes}}
		offset += t.Bytes
	}
	text, err := json.Marshal(table)
	if err != nil {
		return nil, err
	}
	for len(text)%lengthBytes != 0 {
		text = append(text, ' ')
	}
	return append(binary.LittleEndian.AppendUint64(nil, uint64(len(text))), text...), nil
}
