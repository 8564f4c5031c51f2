package gguf

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
)

// ChatTemplateKey holds a model's chat template in Jinja.
const ChatTemplateKey = "tokenizer.chat_template"

// Amend takes a file of so many bytes that this package wrote, and returns it with further or other values
// in its metadata. Only the header is read before it returns. With nothing to change, the bytes stay the same.
func Amend(r io.Reader, size int64, values Metadata) (amended io.Reader, newSize int64, err error) {
	if len(values) == 0 {
		return r, size, nil
	}
	var seen bytes.Buffer
	file, err := Read(io.TeeReader(r, &seen), size)
	if err != nil {
		return nil, 0, fmt.Errorf("read the header: %w", err)
	}
	maps.Copy(file.Metadata, values)
	var header Header
	for _, key := range slices.Sorted(maps.Keys(file.Metadata)) {
		header.Metadata = append(header.Metadata, Value(key, file.Metadata[key]))
	}
	dataStart := file.HeaderBytes + Padding(file.HeaderBytes)
	next := dataStart
	for _, t := range file.Tensors {
		if t.Offset != next {
			return nil, 0, errors.New("the tensors do not lie as this package writes them")
		}
		header.Tensors, next = append(header.Tensors, t.Tensor), next+t.Bytes()+Padding(t.Bytes())
	}
	data := io.MultiReader(&seen, r)
	if _, err := io.CopyN(io.Discard, data, dataStart); err != nil {
		return nil, 0, fmt.Errorf("pass the header: %w", err)
	}
	var start bytes.Buffer
	_, _ = header.WriteTo(&start) // A buffer does not fail.
	return io.MultiReader(&start, data), int64(start.Len()) + size - dataStart, nil
}
