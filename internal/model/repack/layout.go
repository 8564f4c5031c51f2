package repack

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model/gguf"
)

// layout is the tensors that a family has at one shape.
type layout struct {
	shape
	longRope bool
	rules    map[string]rule
}

type rule struct {
	// shape has the length of a row first.
	shape    []int64
	optional bool
}

// need enters a tensor that must be there, and allow one that may be. A name with %d stands for one in every layer.
func (l *layout) need(name string, sizes ...int)  { l.add(name, sizes, false) }
func (l *layout) allow(name string, sizes ...int) { l.add(name, sizes, true) }

func (l *layout) add(name string, sizes []int, optional bool) {
	r := rule{optional: optional}
	for _, size := range sizes {
		r.shape = append(r.shape, int64(size))
	}
	if !strings.Contains(name, "%d") {
		l.rules[name] = r
		return
	}
	for i := range l.layers {
		l.rules[fmt.Sprintf(name, i)] = r
	}
}

// check holds every tensor to the family's layout.
func (f *family) check(tensors map[string]gguf.Tensor, s shape, settings *settings) error {
	if err := f.checkSettings(s, settings); err != nil {
		return err
	}
	l := &layout{shape: s, longRope: settings.values["rope.scaling.type"] == "longrope", rules: map[string]rule{}}
	f.lay(l)
	var missing, unknown, misshapen, quantized []string
	for _, name := range slices.Sorted(maps.Keys(l.rules)) {
		if _, present := tensors[name]; !present && !l.rules[name].optional {
			missing = append(missing, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(tensors)) {
		t := tensors[name]
		switch r, known := l.rules[name]; {
		case !known:
			unknown = append(unknown, fmt.Sprintf("%q", name))
		case !slices.Equal(t.Shape, r.shape):
			misshapen = append(misshapen, fmt.Sprintf("%s is %v, not %v", name, t.Shape, r.shape))
		case len(t.Shape) == 1 && !t.Type.IsFloat():
			quantized = append(quantized, fmt.Sprintf("%s (%s)", name, gguf.FormatOf(t.Type).Name))
		}
	}
	class := f.classOf(s)
	return errors.Join(
		listed(missing, "The file lacks tensors that a "+class+" needs"), listed(unknown, "The file holds tensors that a "+class+" does not have"),
		listed(misshapen, "Tensors have other shapes than the metadata implies"), listed(quantized, "Norms or biases are quantized"),
	)
}

// checkSettings refuses the sizes at which the engine's graph for the family does not fit together.
func (f *family) checkSettings(s shape, settings *settings) error {
	settings.requirePositive(cmp.Or(f.epsilon, "attention.layer_norm_rms_epsilon"), false)
	settings.requirePositive("rope.freq_base", true)
	if err := errors.Join(settings.faults...); err != nil {
		return err
	}
	var reason string
	switch {
	case f.classOf(s) == "":
		reason = fmt.Sprintf("%d experts", s.experts)
	case s.kvHeads == 0 || s.heads%s.kvHeads != 0:
		reason = fmt.Sprintf("%d attention heads on %d key-value heads", s.heads, s.kvHeads)
	case s.headSize == 0 || s.headSize > gguf.MaxHeadSize || s.headSize != s.valueSize:
		reason = fmt.Sprintf("keys of size %d and values of size %d", s.headSize, s.valueSize)
	case s.rotated == 0 || s.rotated%2 != 0 || s.rotated > s.headSize || (s.rotated < s.headSize && !f.partlyRotated):
		reason = fmt.Sprintf("rotary positions on %d of a head's %d values", s.rotated, s.headSize)
	case f.fullWidth && s.heads*s.headSize != s.hidden:
		reason = fmt.Sprintf("%d heads of size %d and a hidden size of %d", s.heads, s.headSize, s.hidden)
	default:
		return nil
	}
	return fault.New(fault.UnsupportedArchitecture, "The engine cannot compute a %s model with %s.", settings.architecture, reason).WithHint(convertAgain)
}

// checkAnyLayout checks what all architectures share. llama-server holds the rest to its own layout when it loads the model.
func checkAnyLayout(tensors map[string]gguf.Tensor, s shape) error {
	var misshapen, misnamed []string
	filled := make([]bool, s.layers)
	for _, name := range slices.Sorted(maps.Keys(tensors)) {
		want := []int64{int64(s.hidden), int64(s.vocabulary)}
		if got := tensors[name].Shape; (name == embeddingName || name == outputName) && !slices.Equal(got, want) {
			misshapen = append(misshapen, fmt.Sprintf("%s is %v, not %v", name, got, want))
		}
		var layer uint
		_, err := fmt.Sscanf(name, "blk.%d.", &layer)
		switch inLayer := err == nil; {
		case !keyPattern.MatchString(name) || (inLayer && layer >= uint(s.layers)):
			misnamed = append(misnamed, fmt.Sprintf("%q", name))
		case inLayer:
			filled[layer] = true
		}
	}
	var noLayers error
	// Some architectures have layers without weights, but none has only those.
	if !slices.Contains(filled, true) {
		noLayers = invalid("The file has no tensor of any layer.")
	}
	return errors.Join(noLayers, listed(misshapen, "Tensors have other shapes than the metadata implies"),
		listed(misnamed, fmt.Sprintf("The file holds tensors that no model of %d layers has", s.layers)))
}

// listed returns a fault that names the first few tensors, or nil for none.
func listed(names []string, message string) error {
	const shown = 3
	switch {
	case len(names) == 0:
		return nil
	case len(names) > shown:
		return invalid("%s: %s and %d more.", message, strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return invalid("%s: %s.", message, strings.Join(names, ", "))
}
