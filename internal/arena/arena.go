// Package arena runs public battles: it draws and opens them, records their votes, and manages their voters.
// The packages under it count the votes, and make of them ratings, retirements and the verdicts of experiments.
package arena

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/tiltyard/tiltyard/internal/arena/board"
	"github.com/tiltyard/tiltyard/internal/arena/counter"
	"github.com/tiltyard/tiltyard/internal/arena/experiment"
	"github.com/tiltyard/tiltyard/internal/arena/retirement"
	"github.com/tiltyard/tiltyard/internal/arena/segment"
	"github.com/tiltyard/tiltyard/internal/chat"
	"github.com/tiltyard/tiltyard/internal/fleet"
	"github.com/tiltyard/tiltyard/internal/health"
	"github.com/tiltyard/tiltyard/internal/recovery"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/submission"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// Config holds the operator's rules.
type Config struct {
	Board board.Config

	// BattleTimeout bounds the making of a battle, with all its redraws.
	BattleTimeout time.Duration
	// RedrawAfter is how long a reply may take while another submission could take its seat. Taking longer is a failure.
	RedrawAfter time.Duration
	// VoteWithin is how long a battle stays open. Owners wait that long to see a failure in one.
	VoteWithin time.Duration
	// KeepText is how long the text of a battle or a recorded chat is kept. Zero means for ever.
	KeepText time.Duration
	// MaxOpen is how many open battles a voter may have, and DailyVotes how many of their votes
	// are rated in one UTC day. Zero means no limit.
	MaxOpen, DailyVotes int
	// VoteBatch is the most votes that share one commit.
	VoteBatch int
	// OnVote, if set, hears of each vote once it has been committed.
	OnVote func(outcome string, rated bool)

	// AsleepWeight is the chance of a submission whose engine is not loaded, against 1 for one that
	// is. Near 0 it is hardly ever woken; at 1 engines that do not fit together push each other out.
	AsleepWeight float64
	// Rest says when a failing submission is drawn only as a last resort.
	Rest health.Rest

	Retirement  retirement.Rules
	Experiments experiment.Config
}

// Service runs the arena. Any goroutine may use it, and any number of processes may run one on a shared database.
//
// Opening, voting and skipping lock the voter's row, and never take the write lock. A vote is durable when Vote
// returns, and is counted once, a moment later, by the counter of any process.
type Service struct {
	// Boards holds the ratings.
	Boards *board.Cache
	// Segments breaks the battles down by tag.
	Segments *segment.Service
	// Experiments runs the experiments and A/B tests.
	Experiments *experiment.Service

	db          *store.DB
	chat        *chat.Service
	fleet       *fleet.Service
	submissions *submission.Service
	retirements *retirement.Service
	counter     *counter.Counter
	config      Config

	ballots chan *ballot
	draws   draws
	opening opening

	// life ends with Close, which waits for the work in the background.
	life       context.Context
	end        context.CancelFunc
	background sync.WaitGroup
}

// New starts a Service. Close it before the database.
func New(db *store.DB, chat *chat.Service, fleet *fleet.Service, submissions *submission.Service, config Config) *Service {
	s := &Service{
		Boards:      board.NewCache(db, submissions.TakesBattles(), config.Board),
		Segments:    segment.New(db),
		Experiments: experiment.New(db, submissions, config.Rest, config.Experiments),
		retirements: retirement.New(db, submissions, config.Retirement, config.Board.MinBattles),
		db:          db, chat: chat, fleet: fleet, submissions: submissions, config: config,
		ballots: make(chan *ballot),
	}
	s.counter = counter.New(db, s.Boards, s.retirements, s.Experiments)
	s.draws.stale = make(chan struct{}, 1)
	s.life, s.end = context.WithCancel(viewer.System(context.Background()))
	s.background.Go(func() { recovery.Loop(s.life, "record votes", s.recordBallots) })
	s.background.Go(func() { recovery.Loop(s.life, "count votes", func() { s.counter.Run(s.life) }) })
	s.background.Go(func() { recovery.Loop(s.life, "watch engines", s.watchEngines) })
	return s
}

// Sweep stores the ratings, retires by them, and moves the experiments on. One process of an installation calls it every few seconds.
func (s *Service) Sweep(ctx context.Context) error {
	s.AwaitCount(ctx)
	return errors.Join(s.Boards.Save(ctx), s.Experiments.Advance(ctx), s.retire(ctx))
}

func (s *Service) retire(ctx context.Context) error {
	ratings, err := s.Boards.Board(ctx)
	if err != nil {
		return fmt.Errorf("read the ratings to retire by: %w", err)
	}
	return s.retirements.Retire(ctx, ratings)
}

// DeleteExpired closes expired battles, and deletes old text and old records of failed replies.
func (s *Service) DeleteExpired(ctx context.Context) error {
	return errors.Join(s.Expire(ctx), health.TrimFailures(ctx, s.db))
}

// Close finishes the votes that are being committed, and refuses further ones. Those that are not counted yet
// wait in the database for the next counter.
func (s *Service) Close() {
	s.end()
	s.background.Wait()
	s.Boards.Close()
}
