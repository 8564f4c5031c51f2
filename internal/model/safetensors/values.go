package safetensors

import (
	"fmt"

	"github.com/tiltyard/tiltyard/internal/model/quant"
)

// ReadFunc returns the whole data of a tensor.
type ReadFunc func(*Tensor) ([]byte, error)

// Floats returns the values of a tensor of F32, F16 or BF16.
func (read ReadFunc) Floats(t *Tensor) ([]float32, error) {
	kind, ok := t.Float()
	if !ok {
		return nil, fmt.Errorf("%s holds %s, not floats", t.Name, t.DType)
	}
	data, err := read(t)
	if err != nil {
		return nil, err
	}
	values := make([]float32, t.Elements())
	return values, quant.Decode(values, data, kind)
}

// Transposed returns the columns of a matrix of so many rows, one after another.
func Transposed[T any](values []T, rows int64) []T {
	result, columns := make([]T, len(values)), int64(len(values))/rows
	for row := range rows {
		for column, value := range values[row*columns:][:columns] {
			result[int64(column)*rows+row] = value
		}
	}
	return result
}
