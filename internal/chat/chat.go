// Package chat makes one reply of one submission: best-of-N, reward ranking and the draw of a blend.
package chat

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/auth"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/fleet"
	"github.com/tiltyard/tiltyard/internal/lookup"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/replytext"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// Config tunes the Service.
type Config struct {
	// Timeout bounds one reply, waking its engines included.
	Timeout time.Duration
	// Limits bounds a conversation.
	Limits prompt.Limits
	// SharedProcessor is set when all engines run on one CPU, so that measuring any of them slows
	// live chat with every other.
	SharedProcessor bool
	// MaxReplies bounds the live replies that one speaker is making or has waiting. Zero is no bound.
	MaxReplies int
	// OnReply, if set, hears of every attempt at a live reply.
	OnReply func(speaker *ent.Submission, reply *Reply, err error)
	// OnUsage, if set, hears what each finished reply took, live or not, less its waits for an engine to load.
	OnUsage func(ctx context.Context, sub *ent.Submission, cost record.Cost)
}

// Service makes replies. It is safe for concurrent use: admission bounds the live replies that run at
// once, and traffic has background work take turns with them.
type Service struct {
	db        *store.DB
	fleet     *fleet.Service
	vault     *auth.Vault
	config    Config
	traffic   traffic
	admission admission
	// endpoints caches a client for each endpoint submission's id.
	endpoints sync.Map
}

// New returns a Service.
func New(db *store.DB, fleet *fleet.Service, vault *auth.Vault, config Config) *Service {
	return &Service{db: db, fleet: fleet, vault: vault, config: config}
}

// Options adjusts one reply.
type Options struct {
	// Seed makes the reply repeatable. Nil draws a new one.
	Seed *uint32
	// OnText receives the reply's text as it comes, in pieces that add up to it. With several
	// candidates the winner is known only at the end, and arrives as one piece.
	OnText func(piece string)
	// Timeout, unless zero, shortens the time that the reply may take.
	Timeout time.Duration
	// Adjust, if set, changes the speaker's settings. A failure may then be the caller's doing, and does
	// not count against the submission.
	Adjust func(record.GenerationParams) record.GenerationParams
	// HideFailureUntil keeps a failure from the submission's owner until then. A battle sets it, since
	// knowing who failed tells who is left in it.
	HideFailureUntil *time.Time
	// Recorder, if set, stores the conversation and the reply of Chat or Stream.
	Recorder Recorder

	// exempt marks a reply of the server's own, which is neither queued nor shed.
	exempt bool
}

// A Recorder stores one chat. An error of either method fails that chat.
type Recorder interface {
	// Begin is called with a valid conversation, before the reply is made.
	Begin(ctx context.Context, c prompt.Conversation) error
	// Store sets the reply's ID.
	Store(ctx context.Context, reply *Reply) error
}

func (o Options) params(speaker *ent.Submission) record.GenerationParams {
	if o.Adjust == nil {
		return *speaker.GenerationParams
	}
	return o.Adjust(*speaker.GenerationParams)
}

// Reply is a submission's answer.
type Reply struct {
	// Submission was asked, and Speaker answered: the same, or the member that a blend drew.
	Submission, Speaker *ent.Submission
	// ID is nil unless the chat is recorded.
	ID *string

	Text string
	// Truncated is set when maxOutputTokens ended the text.
	Truncated bool
	// ModelInput and Candidates are for the submission's owner.
	ModelInput string
	Candidates []Candidate
	// InputTokens and OutputTokens are zero for an endpoint that does not count.
	InputTokens, OutputTokens int
	Seconds                   float64

	// passedOverTokens are those of the candidates that were not picked.
	passedOverTokens int
}

// Cost returns what the reply took, with all its candidates.
func (r *Reply) Cost() record.Cost {
	return record.Cost{Replies: 1, Seconds: math.Round(r.Seconds*1e6) / 1e6, InputTokens: r.InputTokens, OutputTokens: r.OutputTokens + r.passedOverTokens}
}

// Candidate is one of the replies that the best was picked from.
type Candidate struct {
	Text string
	// Reward is nil for an endpoint, which has no score to give.
	Reward *float64
	// RewardInput is what a classifier read, or nil without one.
	RewardInput *string
	// Flaw, unless nil, counts before Reward.
	Flaw *replytext.Flaw
}

// Validate checks a conversation against the server's limits.
func (s *Service) Validate(c prompt.Conversation) error { return c.Validate(s.config.Limits) }

// Allowed returns a fault unless the viewer may chat.
func Allowed(ctx context.Context) error {
	if viewer.From(ctx).Visitor {
		return fault.New(fault.Forbidden, "A visitor may only open battles and vote.").WithHint("Chat needs an API key.")
	}
	return viewer.Require(ctx, viewer.Developer, viewer.Frontend)
}

// shownToAll holds the faults that speak of the request or of the server, and never quote an engine.
var shownToAll = []fault.Code{
	fault.InvalidInput, fault.InvalidState, fault.LimitExceeded, fault.FilteredReply,
	fault.Overloaded, fault.RateLimited, fault.StorageFailed, fault.DiskFull,
}

// Chat answers the viewer with the submission that a slug or an alias names.
func (s *Service) Chat(ctx context.Context, name string, c prompt.Conversation, options Options) (*Reply, error) {
	if err := Allowed(ctx); err != nil {
		return nil, err
	}
	sub, err := s.Find(ctx, name)
	if err := errors.Join(err, s.Validate(c)); err != nil {
		return nil, err
	}
	if options.Recorder == nil {
		return s.answer(ctx, sub, c, options)
	}
	if err := options.Recorder.Begin(ctx, c); err != nil {
		return nil, err
	}
	reply, err := s.answer(ctx, sub, c, options)
	if err != nil {
		return nil, err
	}
	if err := options.Recorder.Store(ctx, reply); err != nil {
		return nil, err
	}
	return reply, nil
}

// answer is Live with only the faults that the viewer may see.
func (s *Service) answer(ctx context.Context, sub *ent.Submission, c prompt.Conversation, options Options) (*Reply, error) {
	reply, err := s.Live(ctx, sub, c, options)
	if f := fault.As(err); f != nil && !slices.Contains(shownToAll, f.Code) && !viewer.From(ctx).Reads(sub.DeveloperID) {
		// The cause may quote the engine, which is the owner's business.
		return nil, fault.New(f.Code, "%s did not answer.", sub.Slug).WithHint("Try again in a moment.")
	}
	return reply, err
}

// Find returns the submission of that name, if the viewer may chat with it.
func (s *Service) Find(ctx context.Context, name string) (*ent.Submission, error) {
	sub, err := lookup.Submission(ctx, s.db.Read, name)
	if err != nil {
		return nil, err
	}
	switch sub.Status {
	case submission.StatusDEPLOYED, submission.StatusPROTECTED:
		return sub, nil
	case submission.StatusINACTIVE:
		if viewer.From(ctx).Reads(sub.DeveloperID) {
			return sub, nil
		}
	}
	return nil, fault.New(fault.InvalidState, "%s is %s and does not answer.", sub.Slug, sub.Status).
		WithHint("Choose one that is DEPLOYED.").At("submission")
}
