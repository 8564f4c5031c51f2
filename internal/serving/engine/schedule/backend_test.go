package schedule

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// fakeBackend is as strict as llama.cpp. Its output for a token is a hash of all that the token can
// see, so a sequence that was shared or evicted wrongly gives a wrong output.
type fakeBackend struct {
	limits    Limits
	sequences map[int][]*int32
	outputs   map[int][]float32
	batches   [][]Token
	// before, if set, runs at the start of each step, and can fail it.
	before func(step int) error
	// forgetful makes every sequence unfit for sharing with another job.
	forgetful bool
}

func hash(tokens []int32) float32 {
	h := int32(1)
	for _, token := range tokens {
		h = (h*31 + token) % 100003
	}
	return float32(h)
}

func (f *fakeBackend) Decode(batch []Token) error {
	f.batches = append(f.batches, batch)
	if f.before != nil {
		if err := f.before(len(f.batches) - 1); err != nil {
			return err
		}
	}
	if len(batch) > f.limits.BatchTokens {
		return errors.New("the batch is too long")
	}
	for _, token := range batch {
		if token.Position != len(f.sequences[token.Sequence]) || token.Sequence >= f.limits.SequenceIDs {
			return fmt.Errorf("%+v is out of place", token)
		}
		f.sequences[token.Sequence] = append(f.sequences[token.Sequence], &token.ID)
	}
	if f.cells() > f.limits.Cells {
		return errors.New("the cache is full")
	}
	f.outputs = map[int][]float32{}
	for i, token := range batch {
		if token.Output {
			f.outputs[i] = []float32{hash(f.seenBy(token))}
		}
	}
	return nil
}

func (f *fakeBackend) seenBy(token Token) (seen []int32) {
	for position, id := range f.sequences[token.Sequence] {
		if position <= token.Position || f.limits.Encoder {
			seen = append(seen, *id)
		}
	}
	return seen
}

func (f *fakeBackend) cells() int {
	distinct := map[*int32]bool{}
	for _, sequence := range f.sequences {
		for _, held := range sequence {
			distinct[held] = true
		}
	}
	return len(distinct)
}

func (f *fakeBackend) Output(index int) []float32 { return f.outputs[index] }
func (f *fakeBackend) CanShare(int, int) bool     { return !f.forgetful }
func (f *fakeBackend) Drop(sequence int)          { delete(f.sequences, sequence) }
func (f *fakeBackend) LastProgress() time.Time    { return time.Time{} }

func (f *fakeBackend) Share(source, target, length int) {
	f.sequences[target] = slices.Concat(f.sequences[target], f.sequences[source][:length])
}

func (f *fakeBackend) batchSizes() (sizes []int) {
	for _, batch := range f.batches {
		sizes = append(sizes, len(batch))
	}
	return sizes
}

// script is a branch that feeds given runs of tokens, and checks each output that it gets.
type script struct {
	seen []int32
	runs [][]int32
	done bool
}

func (s *script) Next(output []float32) ([]int32, error) {
	if output != nil && output[0] != hash(s.seen) {
		return nil, fmt.Errorf("the output is not that of %v", s.seen)
	}
	if len(s.runs) == 0 {
		s.done = true
		return nil, nil
	}
	run := s.runs[0]
	s.seen, s.runs = slices.Concat(s.seen, run), s.runs[1:]
	return run, nil
}

// completion returns a job whose candidates feed the given numbers of tokens.
func completion(prompt []int32, lengths ...int) Job {
	job := Job{Prefix: prompt, BranchCells: slices.Max(lengths), FromOutput: true}
	for i, length := range lengths {
		job.Branches = append(job.Branches, &script{seen: prompt, runs: slices.Repeat([][]int32{{int32(i)}}, length)})
	}
	return job
}

// scoring returns a job that feeds each rest after the prefix.
func scoring(prefix []int32, rests ...[]int32) Job {
	job := Job{Prefix: prefix}
	for _, rest := range rests {
		job.Branches = append(job.Branches, &script{seen: prefix, runs: [][]int32{rest}})
		job.BranchCells = max(job.BranchCells, len(rest))
	}
	return job
}

func repeat(token int32, count int) []int32 { return slices.Repeat([]int32{token}, count) }
