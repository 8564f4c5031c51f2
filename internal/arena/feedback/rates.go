package feedback

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/internal/store"
)

const (
	// submissionsPerRead bounds the arguments of one statement.
	submissionsPerRead = 500
	// The rates of a submission with reuseFrom replies or more are added up once in reuseWithin, since anyone may ask.
	reuseFrom   = 10_000
	reuseWithin = time.Minute
)

type ratesField struct{}

// Rates returns those of a submission that the viewer may see.
func (s *Service) Rates(ctx context.Context, sub *ent.Submission) (*Rates, error) {
	return store.Load(store.BatchOf[*ent.Submission](ctx), ratesField{}, sub, func(subs []*ent.Submission) ([]*Rates, error) {
		return s.ratesOf(ctx, subs[:min(len(subs), submissionsPerRead)])
	})
}

func (s *Service) ratesOf(ctx context.Context, subs []*ent.Submission) ([]*Rates, error) {
	known, tallies := map[string]*Rates{}, map[string]*tally{}
	var unknown []*ent.Submission
	for _, sub := range subs {
		if known[sub.ID] != nil || tallies[sub.ID] != nil {
			continue
		}
		known[sub.ID] = s.recentRates.get(sub.ID, time.Now())
		if known[sub.ID] == nil {
			unknown, tallies[sub.ID] = append(unknown, sub), &tally{}
		}
	}
	if len(unknown) > 0 {
		if err := s.readGroups(ctx, counted(unknown), false, func(g *group) { tallies[g.submissionID].add(g) }); err != nil {
			return nil, fmt.Errorf("add up feedback: %w", err)
		}
	}
	for id, t := range tallies {
		known[id] = t.rates()
		s.recentRates.put(id, known[id], time.Now())
	}
	rates := make([]*Rates, len(subs))
	for i, sub := range subs {
		rates[i] = known[sub.ID]
	}
	return rates, nil
}

// recentRates keeps the rates that are costly to add up. It is safe for concurrent use. Of the callers that find an
// entry too old, one is told to renew it, and the others go on with the old one. The zero value is empty.
type recentRates struct {
	mu      sync.Mutex
	entries map[string]*recentEntry
}

type recentEntry struct {
	rates   *Rates
	renewAt time.Time
}

// get returns nil if the caller is to add them up.
func (r *recentRates) get(submissionID string, now time.Time) *Rates {
	r.mu.Lock()
	defer r.mu.Unlock()
	entry := r.entries[submissionID]
	if entry == nil {
		return nil
	}
	if now.After(entry.renewAt) {
		entry.renewAt = now.Add(reuseWithin)
		return nil
	}
	return entry.rates
}

func (r *recentRates) put(submissionID string, rates *Rates, now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if rates.NumReplies < reuseFrom {
		delete(r.entries, submissionID)
		return
	}
	if r.entries == nil {
		r.entries = map[string]*recentEntry{}
	}
	r.entries[submissionID] = &recentEntry{rates, now.Add(reuseWithin)}
}
