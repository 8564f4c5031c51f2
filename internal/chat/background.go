package chat

import (
	"context"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/serving/remote"
)

// Priority orders background work. All of it gives way to live chat.
type Priority int

// The priorities. A measurement also gives way to a comparison or a training, which a person is waiting for.
const (
	Measurement Priority = iota
	Comparison
)

// comparisonLane goes before a lane's name to count the comparisons in it.
const comparisonLane = "comparison "

// Share is one run's share of a submission's engines. It is safe for concurrent use.
type Share struct {
	service  *Service
	sub      *ent.Submission
	priority Priority
	log      func(ctx context.Context, format string, args ...any)
	logPace  rate.Sometimes
}

// Share returns the share of a run, which hears through log when it has to wait. Without a submission, the work
// asks for no reply, and takes turns only where all engines share one processor.
func (s *Service) Share(sub *ent.Submission, priority Priority, log func(ctx context.Context, format string, args ...any)) *Share {
	return &Share{service: s, sub: sub, priority: priority, log: log, logPace: rate.Sometimes{Interval: 5 * time.Minute}}
}

// Do runs a unit of background work, taking turns with whatever has priority on the same engines. If
// that arrives after the unit has asked an engine for a reply, work's context is canceled, and work is
// called again later. Calls to a provider are paid for, so they are never cut short.
func (sh *Share) Do(ctx context.Context, work func(context.Context) error) error {
	lanes, paid, err := sh.lanes(ctx)
	if err != nil {
		return err
	}
	traffic, rival := &sh.service.traffic, "live chat"
	u := &unit{paid: paid}
	for _, lane := range lanes {
		u.lanes = append(u.lanes, lane)
		if sh.priority == Comparison {
			defer traffic.enter(comparisonLane + lane)()
		} else {
			u.lanes, rival = append(u.lanes, comparisonLane+lane), "live chat, a comparison or a training"
		}
	}
	return traffic.run(ctx, u, work, func() {
		sh.logPace.Do(func() {
			sh.log(ctx, "Waiting for %s on the same hardware. While that goes on, this run gets about half of the time.", rival)
		})
	})
}

// lanes returns those that the work competes for, and whether it also calls a provider.
func (sh *Share) lanes(ctx context.Context) (lanes []string, paid bool, err error) {
	if sh.sub == nil && sh.service.config.SharedProcessor {
		return []string{cpuLane}, false, nil
	}
	if sh.sub == nil {
		return nil, false, nil
	}
	speakers, err := sh.service.speakers(ctx, sh.sub)
	if err != nil {
		return nil, false, err
	}
	paid = slices.ContainsFunc(speakers, isEndpoint)
	for _, speaker := range slices.DeleteFunc(speakers, isEndpoint) {
		lanes = append(lanes, sh.service.laneOf(speaker))
	}
	return lanes, paid, nil
}

func isEndpoint(speaker *ent.Submission) bool { return speaker.Kind == submission.KindENDPOINT }

// Background makes a reply for a measurement or a comparison, which should ask for it inside Share.Do.
// It is never shed, and says nothing of the submission's health. A provider's empty or filtered answer
// is an empty reply here, so that it fails no run.
func (s *Service) Background(ctx context.Context, sub *ent.Submission, c prompt.Conversation) (*Reply, error) {
	speaker, err := s.draw(ctx, sub, nil)
	if err != nil {
		return nil, err
	}
	s.traffic.allowInterrupt(ctx)
	reply, attempt := s.attempt(ctx, sub, speaker, c, Options{exempt: true})
	if remote.IsBlank(attempt.Err) {
		return &Reply{Submission: sub, Speaker: speaker}, nil
	}
	return reply, attempt.Err
}
