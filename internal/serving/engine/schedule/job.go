package schedule

import "context"

// Job is a prefix that is decoded once, and the branches that go on from it: a prompt with its
// candidates, or the common start of a classifier's inputs with their rests.
type Job struct {
	// Prefix may be empty. For an encoder it must be.
	Prefix []int32
	// Branches holds at least one branch.
	Branches []Branch
	// BranchCells is the most tokens that any one branch feeds in all.
	BranchCells int
	// FromOutput is set when the branches start from the output of the prefix's last token.
	FromOutput bool
	// MeanOutput makes a branch's output the mean over all tokens that it has fed, in place of the last one's.
	MeanOutput bool
}

// Branch chooses the tokens of one sequence.
type Branch interface {
	// Next takes the output for the tokens that it returned last, and returns the tokens to feed
	// next, or none when the branch is done. Its first call gets the prefix's output if the job asks
	// for that, else nil. It runs on the scheduler's goroutine and must neither block nor keep output.
	Next(output []float32) ([]int32, error)
}

// Usage says what a job cost.
type Usage struct {
	// Reused counts the prefix's tokens that came from the cache.
	Reused int
}

// task is a job on its way through the scheduler.
type task struct {
	Job
	ctx   context.Context
	done  chan struct{}
	usage Usage
	err   error

	// root holds the prefix. It is nil until the task's first step.
	root *sequence
	// forked is set once the prefix is decoded and the branches have been asked for their first tokens.
	forked bool
	// waiting branches have no sequence yet; running ones have.
	waiting, running []*strand
	// lanes is the number of branches for which a sequence and cells are set aside.
	lanes int
}

// strand is a branch with the tokens that it wants decoded.
type strand struct {
	Branch
	sequence *sequence
	pending  []int32
	// mean is the running mean of so many outputs, in a job with MeanOutput.
	mean     []float32
	averaged int
}

func (s *strand) average(output []float32) {
	if s.mean == nil {
		s.mean = make([]float32, len(output))
	}
	s.averaged++
	for i, value := range output {
		s.mean[i] += (value - s.mean[i]) / float32(s.averaged)
	}
}

// unfinished counts the branches that still need a lane.
func (t *task) unfinished() int {
	if !t.forked {
		return len(t.Branches)
	}
	return len(t.waiting) + len(t.running)
}

// fork asks every branch for its first tokens, so that the prefix's output need not be kept for
// those that have to wait for a lane.
func (t *task) fork(output []float32) {
	t.forked = true
	for _, branch := range t.Branches {
		pending, err := branch.Next(output)
		if err != nil {
			t.err = err
			return
		}
		if len(pending) > 0 {
			t.waiting = append(t.waiting, &strand{Branch: branch, pending: pending})
		}
	}
}
