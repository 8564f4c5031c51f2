package tiny

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"

	"github.com/tiltyard/tiltyard/internal/model/quant"
	"github.com/tiltyard/tiltyard/internal/model/safetensors"
)

// Save writes the checkpoint into a folder, which it makes if need be. Its memory does not grow with the model.
func (c *Checkpoint) Save(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	files := map[string]any{"config.json": c.Config}
	shards := max(c.Shards, 1)
	index := map[string]string{}
	for i := range shards {
		name := "model.safetensors"
		if shards > 1 {
			name = fmt.Sprintf("model-%05d-of-%05d.safetensors", i+1, shards)
			files["model.safetensors.index.json"] = map[string]any{"metadata": map[string]any{}, "weight_map": index}
		}
		first, end := i*len(c.Tensors)/shards, (i+1)*len(c.Tensors)/shards
		for _, t := range c.Tensors[first:end] {
			index[t.Name] = name
		}
		if err := c.saveShard(filepath.Join(dir, name), first, end); err != nil {
			return err
		}
	}
	maps.Copy(files, c.Files)
	for name, content := range files {
		if err := saveFile(filepath.Join(dir, name), content); err != nil {
			return err
		}
	}
	return nil
}

func saveFile(path string, content any) (err error) {
	data, isRaw := content.([]byte)
	if !isRaw {
		if data, err = json.MarshalIndent(content, "", " "); err != nil {
			return err
		}
	}
	return os.WriteFile(path, data, 0o644)
}

func (c *Checkpoint) saveShard(path string, first, end int) (err error) {
	var entries []safetensors.Tensor
	for _, t := range c.Tensors[first:end] {
		entry := safetensors.Tensor{Name: t.Name, DType: c.DType.String(), Bytes: c.DType.RowBytes(int64(t.elements()))}
		for _, size := range t.Shape {
			entry.Shape = append(entry.Shape, int64(size))
		}
		entries = append(entries, entry)
	}
	header, err := safetensors.EncodeHeader(entries, map[string]string{"format": "pt"})
	if err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	w := bufio.NewWriterSize(file, 128<<10)
	_, err = w.Write(header)
	for i := first; i < end && err == nil; i++ {
		err = c.Tensors[i].write(w, c.DType, c.Tensors[i].pool(c.Seed, i))
	}
	return errors.Join(err, w.Flush())
}

func (t Tensor) write(w io.Writer, dtype quant.Type, pool []float32) error {
	if t.Edit != nil {
		return t.writeEdited(w, dtype, pool)
	}
	data := make([]byte, dtype.RowBytes(int64(len(pool))))
	err := quant.EncodeFloats(data, dtype, pool)
	for left := dtype.RowBytes(int64(t.elements())); left > 0 && err == nil; left -= int64(len(data)) {
		_, err = w.Write(data[:min(left, int64(len(data)))])
	}
	return err
}

func (t Tensor) writeEdited(w io.Writer, dtype quant.Type, pool []float32) error {
	row := make([]float32, t.Shape[len(t.Shape)-1])
	data := make([]byte, dtype.RowBytes(int64(len(row))))
	for i := range t.elements() / len(row) {
		for filled := 0; filled < len(row); {
			filled += copy(row[filled:], pool[(i*len(row)+filled)%len(pool):])
		}
		t.Edit(i, row)
		if err := quant.EncodeFloats(data, dtype, row); err != nil {
			return err
		}
		if _, err := w.Write(data); err != nil {
			return err
		}
	}
	return nil
}
