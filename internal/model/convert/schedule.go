package convert

import (
	"io"
	"maps"
	"slices"

	"github.com/tiltyard/tiltyard/internal/model/safetensors"
)

// task is an output on its way through one Write. Only the reading goroutine uses it.
type task struct {
	output
	// places says where the pieces that have passed can be read again.
	places map[*safetensors.Tensor]place
	// waiting counts the bytes of the pieces that cannot be converted as they pass. Room holds those that came
	// in a stream, and has been filled up to used.
	waiting, used int64
	room          *extent
	last          *step
}

type place struct {
	file   io.ReaderAt
	offset int64
}

// step is the passing of one piece.
type step struct {
	piece
	// tasks need the piece, in the order of the file. Only tied weights that an adapter parts have two.
	tasks []*task
	// direct is set for weights that are converted as they pass, since all else that they need came before.
	direct bool
}

// schedule lists each shard's steps in the order of its data. Tasks end in the order of the plan's outputs.
func (p *Plan) schedule() map[*shard][]*step {
	order, byPiece := arrival(p.shards), map[piece]*step{}
	var tasks []*task
	for _, o := range p.outputs {
		t := &task{output: o, places: map[*safetensors.Tensor]place{}}
		pieces := o.pieces()
		for _, each := range pieces {
			if byPiece[each] == nil {
				byPiece[each] = &step{piece: each}
			}
			byPiece[each].tasks = append(byPiece[each].tasks, t)
			t.waiting += each.Bytes
		}
		t.last = byPiece[slices.MaxFunc(pieces, order)]
		tasks = append(tasks, t)
	}
	for _, t := range tasks {
		first, s := t.output[0], t.last
		if len(t.output) == 1 && len(s.tasks) == 1 && s.piece == first.weights && (!first.byColumn() || s.Bytes <= stripBytes) {
			s.direct = true
			t.waiting -= s.Bytes
		}
	}
	steps := map[*shard][]*step{}
	for _, each := range slices.SortedFunc(maps.Keys(byPiece), order) {
		steps[each.shard] = append(steps[each.shard], byPiece[each])
	}
	return steps
}
