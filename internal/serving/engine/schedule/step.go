package schedule

import "slices"

// worthWaiting is how many tokens of its prefix a task must be about to find in the cache to sit
// out a step for them.
const worthWaiting = 32

// feed is a run of one sequence's tokens in a batch.
type feed struct {
	task *task
	// strand is nil when the tokens belong to the prefix.
	strand   *strand
	sequence *sequence
	tokens   []int32
	// first is the index in the batch of the first token, and output that of the token whose output is wanted, or -1.
	first, output int
}

// averages reports whether every token's output is wanted.
func (f feed) averages() bool { return f.strand != nil && f.task.MeanOutput }

// batch is one step in the making.
type batch struct {
	tokens []Token
	feeds  []feed
	limits Limits
}

// add appends as many of the tokens as fit. The output is asked for only when the last one does.
func (b *batch) add(f feed, wantOutput bool) {
	count := min(len(f.tokens), b.limits.BatchTokens-len(b.tokens))
	whole := count == len(f.tokens)
	if count == 0 || b.limits.Encoder && !whole {
		return
	}
	f.tokens, f.first, f.output = f.tokens[:count], len(b.tokens), -1
	for i, id := range f.tokens {
		b.tokens = append(b.tokens, Token{ID: id, Position: len(f.sequence.tokens) + i, Sequence: f.sequence.id, Output: f.averages()})
	}
	if wantOutput && whole {
		f.output = len(b.tokens) - 1
		if b.limits.Encoder {
			f.output = f.first
		}
		b.tokens[f.output].Output = true
	}
	b.feeds = append(b.feeds, f)
}

func (b *batch) full() bool { return len(b.tokens) == b.limits.BatchTokens }

// step decodes one batch: the next tokens of every running branch, then as much of the waiting
// prefixes as fits.
func (s *Scheduler) step() {
	b := &batch{limits: s.limits}
	for _, t := range s.active {
		s.startStrands(t)
		for _, branch := range t.running {
			b.add(feed{task: t, strand: branch, sequence: branch.sequence, tokens: branch.pending}, true)
		}
	}
	for i, t := range s.active {
		if !t.forked && !b.full() {
			s.addPrefix(b, t, s.active[:i])
		}
	}
	if len(b.tokens) == 0 {
		return
	}

	s.cache.makeRoom(len(b.tokens))
	if err := s.backend.Decode(b.tokens); err != nil {
		s.fail(b, err)
		return
	}
	for _, f := range b.feeds {
		s.advance(f)
	}
}

func (s *Scheduler) addPrefix(b *batch, t *task, older []*task) {
	if t.root == nil {
		if slices.ContainsFunc(older, t.gainsFrom) {
			return
		}
		s.openRoot(t)
	}
	rest := t.Prefix[len(t.root.tokens):]
	if len(rest) == 0 {
		t.fork(nil)
		return
	}
	b.add(feed{task: t, sequence: t.root, tokens: rest}, t.FromOutput)
}

// gainsFrom reports whether other is about to decode much of t's prefix, as when two submissions of
// one model meet in a battle.
func (t *task) gainsFrom(other *task) bool {
	return other.root != nil && CommonPrefix(t.Prefix, other.Prefix)-len(other.root.tokens) >= worthWaiting
}

func (s *Scheduler) openRoot(t *task) {
	var busy []*sequence
	for _, other := range s.active {
		if other.root != nil {
			busy = append(busy, other.root)
		}
	}
	reusable := t.Prefix
	if t.FromOutput {
		// The cache holds no outputs, so the last token is always decoded.
		reusable = reusable[:len(reusable)-1]
	}
	t.root = s.cache.open()
	s.cache.reuse(t.root, reusable, busy)
	t.usage.Reused = len(t.root.tokens)
}

// startStrands gives waiting branches the task's free lanes. An only branch goes on in the root
// itself, so that the cache keeps the reply with its prompt.
func (s *Scheduler) startStrands(t *task) {
	for len(t.waiting) > 0 && len(t.running) < t.lanes {
		branch := t.waiting[0]
		t.waiting, t.running = t.waiting[1:], append(t.running, branch)
		branch.sequence = t.root
		if len(t.Branches) > 1 {
			branch.sequence = s.cache.open()
			s.cache.share(t.root, branch.sequence, len(t.Prefix))
		}
	}
}

func (s *Scheduler) closeStrand(t *task, branch *strand) {
	if branch.sequence != t.root {
		s.cache.drop(branch.sequence)
	}
}

// advance books a decoded feed and hands its output to whoever waits for it.
func (s *Scheduler) advance(f feed) {
	s.cache.extend(f.sequence, f.tokens)
	t := f.task
	if t.err != nil {
		return
	}
	var output []float32
	if f.averages() {
		for i := range f.tokens {
			f.strand.average(s.backend.Output(f.first + i))
		}
		output = f.strand.mean
	} else if f.output >= 0 {
		output = s.backend.Output(f.output)
	}
	switch {
	case f.strand == nil:
		if len(t.root.tokens) == len(t.Prefix) {
			t.fork(output)
		}
	case f.output < 0:
		f.strand.pending = f.strand.pending[len(f.tokens):]
	default:
		if f.strand.pending, t.err = f.strand.Next(output); len(f.strand.pending) == 0 {
			s.closeStrand(t, f.strand)
			t.running = slices.DeleteFunc(t.running, func(other *strand) bool { return other == f.strand })
		}
	}
}

// fail ends every task of a batch that could not be decoded. What their sequences hold is unknown,
// so nothing of them is kept.
func (s *Scheduler) fail(b *batch, err error) {
	for _, f := range b.feeds {
		t := f.task
		if t.err != nil {
			continue
		}
		for _, branch := range t.running {
			s.closeStrand(t, branch)
		}
		s.cache.drop(t.root)
		t.err, t.root, t.running = err, nil, nil
	}
}
