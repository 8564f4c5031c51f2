package chat

import (
	"context"
	"errors"
	"math/rand/v2"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/recovery"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// Live makes a reply that somebody is waiting for: background measurements give way to it, and a
// failure counts against the submission's health. The caller has checked access and the conversation.
func (s *Service) Live(ctx context.Context, sub *ent.Submission, c prompt.Conversation, options Options) (reply *Reply, err error) {
	speaker, err := s.draw(ctx, sub, options.Seed)
	if err != nil {
		return nil, err
	}
	leave, err := s.backlog.enter(speaker.ID, s.config.MaxReplies)
	if err == nil {
		defer leave()
		defer s.traffic.enter(s.lane(speaker))()
		reply, err = s.timedReply(ctx, sub, speaker, c, options)
	}
	if err == nil || options.Adjust == nil {
		s.recordHealth(ctx, sub, err, options.HideFailureUntil)
	}
	if s.config.OnReply != nil {
		s.config.OnReply(speaker, reply, err)
	}
	return reply, err
}

// Background makes a reply for a measurement, which should ask for it inside Quiet.
func (s *Service) Background(ctx context.Context, sub *ent.Submission, c prompt.Conversation) (*Reply, error) {
	speaker, err := s.draw(ctx, sub, nil)
	if err != nil {
		return nil, err
	}
	return s.timedReply(ctx, sub, speaker, c, Options{})
}

// speakers returns a blend's members, or else the submission itself.
func (s *Service) speakers(ctx context.Context, sub *ent.Submission) ([]*ent.Submission, error) {
	if sub.Kind != submission.KindBLEND {
		return []*ent.Submission{sub}, nil
	}
	return s.db.Read.Submission.QueryMembers(sub).Order(submission.ByID()).All(viewer.System(ctx))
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

func (s *Service) timedReply(ctx context.Context, sub, speaker *ent.Submission, c prompt.Conversation, options Options) (*Reply, error) {
	timeout, setting := s.config.Timeout, "--reply-timeout"
	if options.Timeout > 0 && options.Timeout < timeout {
		timeout, setting = options.Timeout, "--redraw-after"
	}
	timed, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var reply *Reply
	err := recovery.Call(func() (err error) {
		reply, err = s.reply(timed, sub, speaker, c, options)
		return err
	})
	switch {
	case err == nil:
		return reply, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case errors.Is(timed.Err(), context.DeadlineExceeded) && !fault.Is(err, fault.Overloaded):
		return nil, fault.New(fault.Timeout, "The reply took longer than %s.", timeout).
			WithHint("Lower bestOf, maxInputTokens or maxOutputTokens, or ask the operator to raise %s.", setting)
	}
	return nil, err
}
