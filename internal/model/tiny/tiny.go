// Package tiny generates small untrained checkpoints in the files that transformers saves. They answer
// with random English words, and stand in for real models where none can be had.
package tiny

import (
	"cmp"
	"math"
	"math/rand/v2"

	"github.com/tiltyard/tiltyard/internal/model/quant"
)

// Shape is the size of a model. A zero field takes its default.
type Shape struct {
	// Layers defaults to 2, Hidden to 64 and FeedForward to twice Hidden.
	Layers, Hidden, FeedForward int
	// Heads defaults to 2, KVHeads to Heads and HeadSize to Hidden over Heads.
	Heads, KVHeads, HeadSize int
	// Context defaults to 4096 positions.
	Context int
	// Vocabulary is the number of the embedding's rows. The default is Tokens().
	Vocabulary int
}

// WithDefaults returns the shape with every field set.
func (s Shape) WithDefaults() Shape {
	s.Layers, s.Hidden, s.Heads = cmp.Or(s.Layers, 2), cmp.Or(s.Hidden, 64), cmp.Or(s.Heads, 2)
	s.FeedForward, s.Context = cmp.Or(s.FeedForward, 2*s.Hidden), cmp.Or(s.Context, 4096)
	s.KVHeads, s.HeadSize = cmp.Or(s.KVHeads, s.Heads), cmp.Or(s.HeadSize, s.Hidden/s.Heads)
	s.Vocabulary = cmp.Or(s.Vocabulary, Tokens())
	return s
}

// Checkpoint is a model that has not been saved yet, and may still be changed.
type Checkpoint struct {
	// Config is config.json.
	Config map[string]any
	// Files holds the other files but the weights, by name: bytes, or else a value to write as JSON.
	Files   map[string]any
	Tensors []Tensor
	// Seed decides all weights.
	Seed uint64
	// DType is F32, F16 or BF16.
	DType quant.Type
	// Shards is the number of files for the weights. With more than one they get an index.
	Shards int
}

// Tensor is a tensor of normally distributed weights.
type Tensor struct {
	Name string
	// Shape has the slowest dimension first.
	Shape           []int
	Mean, Deviation float64
	// Edit, if set, may change each row before it is written. A vector is one row.
	Edit func(row int, weights []float32)
}

// Matrix returns the weight of a linear layer that changes the hidden state only a little.
func Matrix(name string, rows, columns int) Tensor {
	return Tensor{Name: name, Shape: []int{rows, columns}, Deviation: 0.4 / math.Sqrt(float64(columns))}
}

// Vector returns a norm's weight or a bias, with values near mean.
func Vector(name string, size int, mean float64) Tensor {
	return Tensor{Name: name, Shape: []int{size}, Mean: mean, Deviation: 0.02}
}

// embedding keeps in its first column how welcome each token is, which dominates the logits: so an
// untrained model writes words, not stray bytes, and neither a line break nor its end token.
func embedding(name string, s Shape) Tensor {
	tokens, _ := vocabulary()
	return Tensor{Name: name, Shape: []int{s.Vocabulary, s.Hidden}, Deviation: 0.2, Edit: func(row int, weights []float32) {
		weights[0] = 1.5
		if row < len(tokens) && isWord(tokens[row]) {
			weights[0] = 4
		}
	}}
}

// finalNorm flips every second sign, or a tied embedding would make each token predict itself.
func finalNorm(name string, s Shape) Tensor {
	t := Vector(name, s.Hidden, 1)
	t.Edit = func(_ int, weights []float32) {
		for i := 1; i < len(weights); i += 2 {
			weights[i] = -weights[i]
		}
	}
	return t
}

// poolSize is how many weights are drawn before they repeat, which makes gigabytes quick to write.
// It is prime, so that the repeats fall on different blocks and rows.
const poolSize = 131071

func (t Tensor) elements() int {
	n := 1
	for _, size := range t.Shape {
		n *= size
	}
	return n
}

// pool returns the weights that the tensor repeats, which depend on the seed and on the given position alone.
func (t Tensor) pool(seed uint64, position int) []float32 {
	random := rand.New(rand.NewPCG(seed, uint64(position)))
	weights := make([]float32, min(t.elements(), poolSize))
	for i := range weights {
		weights[i] = float32(t.Mean + t.Deviation*random.NormFloat64())
	}
	return weights
}
