package lora

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model/quant"
	"github.com/tiltyard/tiltyard/internal/model/safetensors"
)

// parts holds the adapter's tensors for one module, by PEFT's names for them.
type parts map[string]*safetensors.Tensor

const tokensPart = "token_adapter.trainable_tokens_delta"

// Update describes a change to a matrix that has a row for each output or token. A bias has one column.
type Update struct {
	// The product of left and right, times scale, is added. A bias has no right.
	left, right *safetensors.Tensor
	scale       float32
	rank        int64
	// transposed is set for an embedding, whose factors are both stored by column.
	transposed bool
	// lengths gives each row of the sum a new length, as DoRA does.
	lengths *safetensors.Tensor

	// rows, in the place of all that, replaces the rows of some tokens.
	rows   *safetensors.Tensor
	tokens []int64
}

// updates returns the update of a module's weight, and that of its bias if it has one.
func (c *Config) updates(module string, p parts) (weight, bias *Update, err error) {
	if strings.HasSuffix(strings.TrimSuffix(module, ".base_layer"), ".experts") {
		return nil, nil, unsupported("The adapter changes all experts of %.160s as one parameter (target_parameters), which is not merged here.", module)
	}
	rank, scale := c.scaling(module)
	weight = &Update{scale: float32(scale), rank: int64(rank)}
	switch names := strings.Join(slices.Sorted(maps.Keys(p)), " "); names {
	case tokensPart:
		return &Update{rows: p[tokensPart], tokens: c.tokens(module)}, nil, nil
	case "lora_embedding_A lora_embedding_B":
		weight.left, weight.right, weight.transposed = p["lora_embedding_A"], p["lora_embedding_B"], true
	case "lora_embedding_A lora_embedding_B lora_magnitude_vector":
		return nil, nil, unsupported("The adapter has DoRA on the embedding %.160s, which is not merged here.", module)
	case "lora_A lora_B", "lora_A lora_B lora_B.bias", "lora_A lora_B lora_magnitude_vector":
		weight.left, weight.right, weight.lengths = p["lora_B"], p["lora_A"], p["lora_magnitude_vector"]
	default:
		return nil, nil, fault.New(fault.InvalidModel, "The adapter has only %s for %.160s.", names, module).WithHint(saveAgain)
	}
	if c.file.DoRA != (weight.lengths != nil) {
		return nil, nil, fault.New(fault.InvalidModel, "%s sets use_dora to %t, but the tensors for %.160s say otherwise.", ConfigFile, c.file.DoRA, module).WithHint(saveAgain)
	}
	a := weight.right
	if weight.transposed {
		a = weight.left
	}
	if len(a.Shape) != 2 || float64(a.Shape[0]) != rank {
		return nil, nil, fault.New(fault.InvalidModel, "%s gives %.160s the rank %g, but its tensor is %.40s.", ConfigFile, module, rank, fmt.Sprint(a.Shape)).
			WithHint("Check that both files come from the same training run.")
	}
	if t := p["lora_B.bias"]; t != nil {
		bias = &Update{left: t, scale: weight.scale, rank: 1}
	}
	return weight, bias, nil
}

// ReplacesTokens reports whether the update is of some tokens' rows, which PEFT also gives to a tied output.
func (u *Update) ReplacesTokens() bool { return u.rows != nil }

// Tensors lists what Load reads.
func (u *Update) Tensors() []*safetensors.Tensor {
	return slices.DeleteFunc([]*safetensors.Tensor{u.left, u.right, u.lengths, u.rows}, func(t *safetensors.Tensor) bool { return t == nil })
}

// Bytes returns the memory that a Delta keeps.
func (u *Update) Bytes() (total int64) {
	for _, t := range u.Tensors() {
		total += 4 * t.Elements()
	}
	return total
}

// Fit checks the update against the size of its matrix. Its errors begin with a tensor's name.
func (u *Update) Fit(rows, columns int64) error {
	var want [][]int64
	switch {
	case u.rows != nil:
		want = [][]int64{{int64(len(u.tokens)), columns}}
	case u.right == nil && columns == 1:
		want = [][]int64{{rows}}
	case u.transposed:
		want = [][]int64{{u.rank, rows}, {columns, u.rank}}
	default:
		want = [][]int64{{rows, u.rank}, {u.rank, columns}, {rows}}
	}
	for i, t := range u.Tensors() {
		if !slices.Equal(t.Shape, want[i]) {
			return fmt.Errorf("%s is %v, not %v", t.Name, t.Shape, want[i])
		}
	}
	if slices.ContainsFunc(u.tokens, func(token int64) bool { return token < 0 || token >= rows }) {
		return fmt.Errorf("%s is for tokens outside the %d rows", u.rows.Name, rows)
	}
	return nil
}

// Delta holds the values of an update. It never changes, so any number of goroutines may apply it.
type Delta struct {
	// left has the scale in it.
	left, right, lengths []float32
	rank, columns        int64
	rows                 map[int64][]float32
}

// Load reads the tensors of an update that fits its matrix.
func (u *Update) Load(read safetensors.ReadFunc) (*Delta, error) {
	values := map[*safetensors.Tensor][]float32{}
	for _, t := range u.Tensors() {
		floats, err := read.Floats(t)
		if err != nil {
			return nil, err
		}
		if u.transposed {
			floats = safetensors.Transposed(floats, t.Shape[0])
		}
		values[t] = floats
	}
	if u.rows != nil {
		d := &Delta{columns: u.rows.Shape[1], rows: map[int64][]float32{}}
		for i, token := range u.tokens {
			d.rows[token] = values[u.rows][int64(i)*d.columns:][:d.columns]
		}
		return d, nil
	}
	d := &Delta{left: values[u.left], right: values[u.right], lengths: values[u.lengths], rank: u.rank}
	if u.right == nil {
		d.right = []float32{1}
	}
	d.columns = int64(len(d.right)) / d.rank
	for i := range d.left {
		d.left[i] *= u.scale
	}
	return d, nil
}

// Apply changes whole rows of the matrix, from the first on.
func (d *Delta) Apply(weights []float32, first int64) {
	rows := int64(len(weights)) / d.columns
	if d.left != nil {
		quant.AddProduct(weights, d.left[first*d.rank:][:rows*d.rank], d.right, int(d.rank))
	}
	for i := range rows {
		row := weights[i*d.columns:][:d.columns]
		if d.lengths != nil {
			setLength(row, d.lengths[first+i])
		}
		copy(row, d.rows[first+i])
	}
}

func setLength(row []float32, length float32) {
	squares := 0.0
	for _, w := range row {
		squares += float64(w) * float64(w) // The product is exact, so a fused multiply-add rounds alike.
	}
	factor := length / float32(math.Sqrt(squares))
	for i := range row {
		row[i] *= factor
	}
}
