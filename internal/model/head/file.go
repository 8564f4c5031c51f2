package head

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model/quant"
	"github.com/tiltyard/tiltyard/internal/model/safetensors"
)

// MaxBytes is the limit on the file of a head.
const MaxBytes = 64 << 20

// settingsKey is the metadata of the safetensors file under which settings stands as JSON.
const settingsKey = "head"

type settings struct {
	Labels      []string     `json:"labels"`
	MultiLabel  bool         `json:"multiLabel"`
	Activations []Activation `json:"activations"`
}

// Save writes the head as a safetensors file with the tensors 0.weight, 0.bias, 1.weight and so on.
func (h *Head) Save(w io.Writer) error {
	s := settings{Labels: h.Labels, MultiLabel: h.MultiLabel}
	var (
		tensors []safetensors.Tensor
		weights []float32
	)
	add := func(name string, values []float32, shape ...int64) {
		tensors = append(tensors, safetensors.Tensor{Name: name, DType: "F32", Shape: shape, Bytes: 4 * int64(len(values))})
		weights = append(weights, values...)
	}
	for i, layer := range h.Layers {
		outputs := int64(len(layer.Bias))
		add(fmt.Sprintf("%d.weight", i), layer.Weight, outputs, int64(len(layer.Weight))/max(outputs, 1))
		add(fmt.Sprintf("%d.bias", i), layer.Bias, outputs)
		s.Activations = append(s.Activations, layer.Activation)
	}
	text, err := json.Marshal(s)
	if err != nil {
		return fmt.Errorf("encode the head's settings: %w", err)
	}
	header, err := safetensors.EncodeHeader(tensors, map[string]string{settingsKey: string(text)})
	if err != nil {
		return fmt.Errorf("encode the head's header: %w", err)
	}
	file, err := binary.Append(header, binary.LittleEndian, weights)
	if err != nil {
		return fmt.Errorf("encode the head's weights: %w", err)
	}
	if _, err := w.Write(file); err != nil {
		return fmt.Errorf("write the head: %w", err)
	}
	return nil
}

// Load reads what Save wrote, to its end.
func Load(r io.Reader) (*Head, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxBytes+1))
	if err != nil {
		return nil, fmt.Errorf("read the head: %w", err)
	}
	h, err := parse(data)
	if err != nil {
		return nil, fault.New(fault.ArtifactCorrupt, "The file of the classifier's head is damaged.").
			WithHint("Build the model again.").WithCause(err)
	}
	return h, nil
}

func parse(data []byte) (*Head, error) {
	header, err := safetensors.Parse(data)
	if err != nil {
		return nil, err
	}
	var s settings
	if err := json.Unmarshal([]byte(header.Metadata[settingsKey]), &s); err != nil {
		return nil, err
	}
	if header.Size != int64(len(data)) || len(s.Activations) == 0 || len(header.Tensors) != 2*len(s.Activations) {
		return nil, errors.New("the header does not fit the file")
	}
	values := make([][]float32, len(header.Tensors))
	for i, t := range header.Tensors {
		if t.DType != "F32" || t.Bytes == 0 {
			return nil, fmt.Errorf("the tensor %q holds no F32 weights", t.Name)
		}
		values[i] = make([]float32, t.Elements())
		if err := quant.Decode(values[i], data[t.Offset:][:t.Bytes], quant.F32); err != nil {
			return nil, err
		}
	}
	if len(values[len(values)-1]) != len(s.Labels) {
		return nil, errors.New("the labels do not fit the last layer")
	}
	h := &Head{Labels: s.Labels, MultiLabel: s.MultiLabel}
	for i, activation := range s.Activations {
		h.Layers = append(h.Layers, Layer{Weight: values[2*i], Bias: values[2*i+1], Activation: activation})
	}
	return h, nil
}
