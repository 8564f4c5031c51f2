package chat

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/fleet"
	"github.com/tiltyard/tiltyard/internal/health"
	"github.com/tiltyard/tiltyard/internal/logging"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/recovery"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// Live makes a reply that somebody is waiting for: background work gives way to it, it may be shed,
// and its outcome goes to the submission's health. The caller has checked access and the conversation.
func (s *Service) Live(ctx context.Context, sub *ent.Submission, c prompt.Conversation, options Options) (*Reply, error) {
	speaker, err := s.draw(ctx, sub, options.Seed)
	if err != nil {
		return nil, err
	}
	defer s.traffic.enter(s.laneOf(speaker))()
	// Only its stress check asks a pending submission, and a busy server must not fail that.
	options.exempt = sub.Status == submission.StatusPENDING
	reply, attempt := s.attempt(ctx, sub, speaker, c, options)
	if attempt.Err == nil || options.Adjust == nil {
		err := health.Record(ctx, s.db, sub, attempt, options.HideFailureUntil)
		logging.Failure(ctx, "recording a submission's health failed", err)
	}
	if s.config.OnReply != nil {
		s.config.OnReply(speaker, reply, attempt.Err)
	}
	return reply, attempt.Err
}

// Check asks a submission the server's own question, for its health. A timeout of zero is the usual one.
func (s *Service) Check(ctx context.Context, sub *ent.Submission, timeout time.Duration) health.Attempt {
	speaker, err := s.draw(ctx, sub, nil)
	if err != nil {
		return health.Attempt{Err: err}
	}
	defer s.traffic.enter(s.laneOf(speaker))()
	question := prompt.Conversation{Messages: []prompt.Message{{Sender: prompt.User, Text: "Hello! How is your day going?"}}}
	_, attempt := s.attempt(ctx, sub, speaker, question, Options{Timeout: timeout, exempt: true})
	return attempt
}

// speakers returns a blend's members, or else the submission itself.
func (s *Service) speakers(ctx context.Context, sub *ent.Submission) ([]*ent.Submission, error) {
	if sub.Kind != submission.KindBLEND {
		return []*ent.Submission{sub}, nil
	}
	members, err := s.db.Read.Submission.QueryMembers(sub).Order(submission.ByID()).All(viewer.System(ctx))
	if err != nil {
		return nil, fmt.Errorf("read the members of %s: %w", sub.Slug, err)
	}
	return members, nil
}

func (s *Service) draw(ctx context.Context, sub *ent.Submission, seed *uint32) (*ent.Submission, error) {
	speakers, err := s.speakers(ctx, sub)
	if err != nil {
		return nil, err
	}
	if seed != nil {
		return speakers[rand.New(rand.NewPCG(uint64(*seed), 0)).IntN(len(speakers))], nil
	}
	return speakers[rand.IntN(len(speakers))], nil
}

// attempt makes a reply within its timeout, once its lane has room.
func (s *Service) attempt(ctx context.Context, sub, speaker *ent.Submission, c prompt.Conversation, options Options) (*Reply, health.Attempt) {
	timeout, setting := s.config.Timeout, "--reply-timeout"
	if options.Timeout > 0 && options.Timeout < timeout {
		timeout, setting = options.Timeout, "--redraw-after"
	}
	timed, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	place, err := s.admission.enter(ctx, s.request(speaker, timeout, options.exempt))
	if err != nil {
		return nil, health.Attempt{Err: err}
	}

	timed, engineWait := fleet.TimeEngineWaits(timed)
	var reply *Reply
	err = recovery.Call(func() (err error) {
		reply, err = s.reply(timed, sub, speaker, c, options)
		return err
	})
	tooSlow := fault.New(fault.Timeout, "The reply took longer than %s.", timeout)
	switch {
	case err != nil && ctx.Err() != nil:
		err = ctx.Err()
	case err != nil && timed.Err() != nil && !fault.Is(err, fault.Overloaded):
		err = tooSlow
	}

	if err == nil && s.config.OnUsage != nil {
		cost := reply.Cost()
		cost.Seconds = max(0, cost.Seconds-engineWait().Seconds())
		s.config.OnUsage(ctx, sub, cost)
	}

	waited := s.admission.leave(place, err, engineWait()) > timeout/10
	switch {
	case errors.Is(err, tooSlow) && waited:
		err = tooSlow.WithHint("It had to wait for its engine or for other replies. Try again shortly.").Retry(0)
	case errors.Is(err, tooSlow):
		err = tooSlow.WithHint("Lower bestOf, maxInputTokens or maxOutputTokens, or ask the operator to raise %s.", setting)
	}
	return reply, health.Attempt{Err: err, Endpoint: speaker.Kind == submission.KindENDPOINT, Waited: waited}
}

// cpuLane is the lane of all engines where they share one CPU.
const cpuLane = "cpu"

// laneOf names what a speaker's replies compete for.
func (s *Service) laneOf(speaker *ent.Submission) string {
	switch {
	case speaker.Kind == submission.KindENDPOINT:
		return speaker.ID
	case s.config.SharedProcessor:
		return cpuLane
	}
	return fmt.Sprint(*speaker.ModelRepo, "@", *speaker.Revision, ":", *speaker.Quantization)
}

func (s *Service) request(speaker *ent.Submission, timeout time.Duration, exempt bool) request {
	// A provider or a GPU is likely to make many replies in the time of one.
	r := request{lane: s.laneOf(speaker), speaker: speaker.ID, timeout: timeout, exempt: exempt, maxReplies: s.config.MaxReplies, coldLimits: [2]int{16, 1024}}
	if r.lane == cpuLane {
		// A CPU gains little from that, and its next model may be far slower than its last.
		r.coldLimits = [2]int{1, 4}
	}
	if speaker.StressCheck != nil {
		r.expected = time.Duration(speaker.StressCheck.MeanSeconds * float64(time.Second))
	}
	return r
}
