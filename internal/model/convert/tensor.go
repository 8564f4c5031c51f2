package convert

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/dequant"
	"github.com/tiltyard/tiltyard/internal/model/lora"
	"github.com/tiltyard/tiltyard/internal/model/quant"
	"github.com/tiltyard/tiltyard/internal/model/safetensors"
)

// shard is a file of weights.
type shard struct {
	source model.Source
	name   string
	header *safetensors.Header
}

// piece is a stretch of a shard: an entry of its header, or one expert's part of one.
type piece struct {
	*safetensors.Tensor
	shard *shard
}

// tensor is a matrix or vector of the model, with the rule for it and the pieces that it is computed from.
type tensor struct {
	rule
	// weights holds floats of the type from, or the codes of a quantized matrix.
	weights   piece
	from      quant.Type
	quantized *dequant.Matrix
	// update is what an adapter adds.
	update *lora.Update
	// tables are the small pieces of those two, which are read whole.
	tables []piece
}

// dims returns the shape that transformers gives the tensor.
func (t *tensor) dims() []int64 {
	switch m := t.quantized; {
	case m == nil:
		return t.weights.Shape
	case t.transposed:
		return []int64{m.Columns, m.Rows}
	default:
		return []int64{m.Rows, m.Columns}
	}
}

// size returns the rows of the target and the weights in each. A vector has one in each, so that a bias is
// reordered like the rows of its matrix.
func (t *tensor) size() (rows, columns int64) {
	switch dims := t.dims(); {
	case len(dims) == 1:
		return dims[0], 1
	case t.transposed:
		return dims[1], dims[0]
	default:
		return dims[0], dims[1]
	}
}

func (t *tensor) elements() int64 {
	count := int64(1)
	for _, size := range t.dims() {
		count *= size
	}
	return count
}

// byColumn reports whether the target's rows are the columns of the stored weights.
func (t *tensor) byColumn() bool {
	if t.quantized != nil {
		return t.quantized.Transposed()
	}
	return t.transposed
}

// rowsTogether returns how many rows of the target share one stored row or column.
func (t *tensor) rowsTogether() int64 {
	if t.quantized != nil {
		return t.quantized.RowsTogether()
	}
	return 1
}

// storedBytes returns how much of the weights so many rows take.
func (t *tensor) storedBytes(rows int64) int64 {
	all, _ := t.size()
	return t.weights.Bytes / (all / t.rowsTogether()) * (rows / t.rowsTogether())
}

// tableBytes returns the memory that the tables take once they are read.
func (t *tensor) tableBytes() (total int64) {
	if t.quantized != nil {
		total += t.quantized.TableBytes()
	}
	if t.update != nil {
		total += t.update.Bytes()
	}
	return total
}

// output is a tensor of the GGUF file or of the head. It is one tensor of the model, or a layer's experts one
// after another.
type output []*tensor

func (o output) pieces() []piece {
	var all []piece
	for _, t := range o {
		all = append(append(all, t.tables...), t.weights)
	}
	return all
}

// gatherOutputs stacks the experts, and puts the outputs in the order in which the shards complete them.
func gatherOutputs(tensors map[string]*tensor, shards []*shard) []output {
	byTarget := map[string]output{}
	for _, t := range tensors {
		if byTarget[t.target] == nil {
			byTarget[t.target] = make(output, max(t.experts, 1))
		}
		byTarget[t.target][t.expert] = t
	}
	order := arrival(shards)
	last := map[string]piece{}
	for target, o := range byTarget {
		last[target] = slices.MaxFunc(o.pieces(), order)
	}
	return slices.SortedFunc(maps.Values(byTarget), func(a, b output) int {
		return cmp.Or(order(last[a[0].target], last[b[0].target]), cmp.Compare(a[0].target, b[0].target))
	})
}

// arrival compares pieces by when they pass, as the shards are read one after another.
func arrival(shards []*shard) func(a, b piece) int {
	index := map[*shard]int{}
	for i, s := range shards {
		index[s] = i
	}
	return func(a, b piece) int {
		return cmp.Or(cmp.Compare(index[a.shard], index[b.shard]), cmp.Compare(a.Offset, b.Offset))
	}
}
