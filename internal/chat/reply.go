package chat

import (
	"context"
	"strings"
	"time"
	"unicode"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/prompt"
)

// reply makes the speaker's text. Its caller sets the timeout, and keeps track of load and health.
func (s *Service) reply(ctx context.Context, sub, speaker *ent.Submission, c prompt.Conversation, options Options) (*Reply, error) {
	start := time.Now()

	onText, streams := options.OnText, speaker.GenerationParams.BestOf == 1
	options.OnText = nil
	if onText != nil && streams {
		options.OnText = trimming(onText)
	}

	reply := &Reply{Submission: sub, Speaker: speaker}
	answer := s.askEngine
	if speaker.Kind == submission.KindENDPOINT {
		answer = s.askEndpoint
	}
	if err := answer(ctx, reply, c, options); err != nil {
		return nil, err
	}
	if onText != nil && !streams && reply.Text != "" {
		onText(reply.Text)
	}
	reply.Seconds = time.Since(start).Seconds()
	return reply, nil
}

// trimming passes on a stream without its leading and trailing white space, as a reply's text has none.
func trimming(onText func(string)) func(string) {
	var held string
	started := false
	return func(piece string) {
		text := held + piece
		if !started {
			text = strings.TrimLeftFunc(text, unicode.IsSpace)
		}
		sure := strings.TrimRightFunc(text, unicode.IsSpace)
		held = text[len(sure):]
		if sure != "" {
			started = true
			onText(sure)
		}
	}
}
