package app

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"time"

	"github.com/tiltyard/tiltyard/internal/arena"
	"github.com/tiltyard/tiltyard/internal/arena/board"
	"github.com/tiltyard/tiltyard/internal/arena/compare"
	"github.com/tiltyard/tiltyard/internal/arena/experiment"
	"github.com/tiltyard/tiltyard/internal/arena/feedback"
	"github.com/tiltyard/tiltyard/internal/arena/logs"
	"github.com/tiltyard/tiltyard/internal/arena/pairs"
	"github.com/tiltyard/tiltyard/internal/arena/retirement"
	"github.com/tiltyard/tiltyard/internal/arena/training"
	"github.com/tiltyard/tiltyard/internal/arena/voters"
	"github.com/tiltyard/tiltyard/internal/battlelog"
	"github.com/tiltyard/tiltyard/internal/fault"
)

// ArenaSettings are the rules of battles and ratings. All replicas of an installation need the same.
type ArenaSettings struct {
	BattleTimeout  time.Duration `default:"3m" help:"How long the making of a battle may take, with its redraws."`
	RedrawAfter    time.Duration `default:"1m" help:"How long a reply for a battle may take while another submission could take its seat."`
	VoteWithin     time.Duration `default:"1h" help:"How long a battle stays open."`
	KeepText       time.Duration `default:"720h" help:"How long the text of a battle or a recorded chat is kept, or 0 for ever."`
	MaxOpenBattles int           `default:"20" help:"The most open battles of a voter, or 0 for no limit."`
	DailyVotes     int           `default:"1000" help:"The votes of a voter that are rated in one UTC day, or 0 for all."`
	VoteBatch      int           `default:"256" help:"The most votes that share one commit."`

	AsleepWeight float64       `default:"0.2" help:"The chance of being drawn while a submission's engine is not loaded, against 1 while it is."`
	RestAfter    int           `default:"3" help:"The failures in a row after which a submission rests."`
	RestFor      time.Duration `default:"1m" help:"How long it is then drawn only as a last resort."`

	MinBattles        int           `default:"200" help:"The rated battles that make a submission eligible for a rank, and for retirement."`
	BoardOutputTokens int           `placeholder:"N" help:"The maxOutputTokens that an eligible submission must have. By default any."`
	RatingPrior       float64       `default:"1" help:"The virtual ties of each submission."`
	PinSubmission     string        `placeholder:"SLUG" help:"The submission whose rating stays at --pin-rating. By default the settled submissions keep their mean."`
	PinRating         float64       `default:"1000" help:"The rating of that submission."`
	BoardInterval     time.Duration `default:"1s" help:"The least pause between two pages of a leaderboard subscription."`
	RefitEvery        time.Duration `default:"1h" help:"The pause between refits of all history."`

	RetirementBar     float64 `placeholder:"RATING" help:"The rating under which a submission is weak. By default the 30th percentile of the pool, less 10."`
	RetirementsPerDay int     `default:"20" help:"The most weak submissions that are retired in 24 hours. With 0 none is."`
	MinPool           int     `default:"8" help:"The size of the pool at which no more weak submissions are retired."`
	MaxPool           int     `placeholder:"N" help:"The size of the pool beyond which the lowest-rated are retired. By default any."`
	BattleBudget      int     `placeholder:"N" help:"The rated battles after which any submission is retired. By default none is."`

	ABTestShare   float64 `name:"ab-test-share" default:"0.3" help:"The share of battles that go to running experiments and A/B tests."`
	ABTestsAtOnce int     `name:"ab-tests-at-once" default:"2" help:"The experiments and A/B tests that take live battles together."`
	ABTestBattles int     `name:"ab-test-battles" default:"5000" help:"The default cap of their battles, times the square root of the number of challengers."`
	ABTestDays    float64 `name:"ab-test-days" default:"14" help:"The default cap of their days."`

	MaxComparisons             int `default:"4" help:"The most unfinished comparisons of a developer, and experiments."`
	MaxComparisonConversations int `default:"1000" help:"The most conversations of a comparison."`

	ImportMaxBytes     Bytes `default:"16GiB" help:"The largest battle log, once unpacked."`
	ImportMaxLineBytes Bytes `default:"16MiB" help:"The longest line, row or object of a battle log."`
	ImportMaxModels    int   `default:"20000" help:"The most names in a battle log."`
}

// mostVoteBatch keeps a batch's statements within SQLite's limit on arguments.
const mostVoteBatch = 2000

func (s ArenaSettings) check(p *problems) {
	atLeast(p, "battle-timeout", s.BattleTimeout, time.Millisecond)
	atLeast(p, "redraw-after", s.RedrawAfter, time.Millisecond)
	atLeast(p, "vote-within", s.VoteWithin, time.Millisecond)
	p.require("keep-text", s.KeepText == 0 || s.KeepText >= s.VoteWithin, "%s would delete the text of open battles: use --vote-within or more, or 0", s.KeepText)
	atLeast(p, "max-open-battles", s.MaxOpenBattles, 0)
	atLeast(p, "daily-votes", s.DailyVotes, 0)
	p.require("vote-batch", s.VoteBatch >= 1 && s.VoteBatch <= mostVoteBatch, "%d is outside 1 to %d", s.VoteBatch, mostVoteBatch)
	p.require("asleep-weight", s.AsleepWeight > 0 && s.AsleepWeight <= 1, "%v is not above 0 and at most 1", s.AsleepWeight)
	atLeast(p, "rest-after", s.RestAfter, 1)
	atLeast(p, "rest-for", s.RestFor, 0)
	atLeast(p, "min-battles", s.MinBattles, 1)
	atLeast(p, "board-output-tokens", s.BoardOutputTokens, 0)
	p.require("rating-prior", s.RatingPrior >= 0.01 && s.RatingPrior <= 1000, "%v is outside 0.01 to 1000", s.RatingPrior)
	p.require("pin-rating", math.Abs(s.PinRating) <= 1e6, "%v is no rating", s.PinRating)
	p.require("retirement-bar", math.Abs(s.RetirementBar) <= 1e6, "%v is no rating", s.RetirementBar)
	atLeast(p, "board-interval", s.BoardInterval, 10*time.Millisecond)
	atLeast(p, "refit-every", s.RefitEvery, time.Second)
	atLeast(p, "retirements-per-day", s.RetirementsPerDay, 0)
	atLeast(p, "min-pool", s.MinPool, 2)
	p.require("max-pool", s.MaxPool == 0 || s.MaxPool >= 2, "%d is too little: a battle needs 2", s.MaxPool)
	atLeast(p, "battle-budget", s.BattleBudget, 0)
	fraction(p, "ab-test-share", s.ABTestShare)
	atLeast(p, "ab-tests-at-once", s.ABTestsAtOnce, 1)
	atLeast(p, "ab-test-battles", s.ABTestBattles, 1)
	p.require("ab-test-days", s.ABTestDays > 0 && s.ABTestDays <= experiment.MostDays, "%v is not above 0 and at most %d", s.ABTestDays, experiment.MostDays)
	atLeast(p, "max-comparisons", s.MaxComparisons, 0)
	atLeast(p, "max-comparison-conversations", s.MaxComparisonConversations, 1)
	atLeast(p, "import-max-bytes", s.ImportMaxBytes, 1)
	atLeast(p, "import-max-line-bytes", s.ImportMaxLineBytes, 1024)
	atLeast(p, "import-max-models", s.ImportMaxModels, 2)
}

func (s ArenaSettings) arena() arena.Config {
	config := arena.Config{
		Board: board.Config{
			MinBattles: s.MinBattles, OutputTokens: s.BoardOutputTokens, Prior: s.RatingPrior, PinSlug: s.PinSubmission, PinValue: s.PinRating,
			Interval: s.BoardInterval, FullFitUpTo: 300, RefitEvery: s.RefitEvery, SnapshotEvery: 24 * time.Hour,
		},
		BattleTimeout: s.BattleTimeout, RedrawAfter: s.RedrawAfter, VoteWithin: s.VoteWithin, KeepText: s.KeepText,
		MaxOpen: s.MaxOpenBattles, DailyVotes: s.DailyVotes, VoteBatch: s.VoteBatch,
		AsleepWeight: s.AsleepWeight, Rest: s.rest(),
		Retirement: retirement.Rules{MinPool: s.MinPool, PerDay: s.RetirementsPerDay, BattleBudget: s.BattleBudget, MaxPool: s.MaxPool},
		Experiments: experiment.Config{
			Share: s.ABTestShare, AtOnce: s.ABTestsAtOnce, MaxBattles: s.ABTestBattles, MaxDays: s.ABTestDays, MaxUnfinished: s.MaxComparisons,
		},
	}
	if s.RetirementBar != 0 {
		config.Board.Bar = &s.RetirementBar
	}
	return config
}

func (a *App) wireArena(ctx context.Context) error {
	s, c := &a.Services, a.config.Arena
	config := c.arena()
	config.OnVote = a.metrics.Vote
	s.Arena = arena.New(s.DB, s.Chat, s.Fleet, s.Submissions, config)
	s.Comparisons = compare.New(s.DB, s.Runs, s.Fleet, s.Chat, s.Submissions, compare.Config{
		Judge: a.measurements.Judge, Experiments: s.Arena.Experiments, MaxConversations: c.MaxComparisonConversations, MaxUnfinished: c.MaxComparisons,
	})
	s.Voters = voters.New(s.DB)
	s.Feedback = feedback.New(s.DB, s.Submissions, int(a.config.HTTP.MaxConversation))
	s.Pairs = pairs.New(s.DB, s.Submissions)
	s.Training = training.New(s.DB, s.Runs, s.Fleet, s.Chat, s.Submissions, s.Pairs, training.Config{KeepText: c.KeepText, NoEngines: a.config.Runtime == "none"})
	s.Logs = logs.New(s.DB, s.Arena.Boards, s.Submissions,
		battlelog.Options{MaxBytes: int64(c.ImportMaxBytes), MaxLineBytes: int(c.ImportMaxLineBytes), MaxModels: c.ImportMaxModels})
	a.onClose(func() error {
		s.Arena.Close()
		return nil
	})
	return a.checkPin(ctx)
}

// checkPin only warns, since the submission may be yet to come.
func (a *App) checkPin(ctx context.Context) error {
	slug := a.config.Arena.PinSubmission
	if slug == "" {
		return nil
	}
	sub, err := a.Services.Submissions.Visible(ctx, slug)
	if err != nil && fault.As(err) == nil {
		return fmt.Errorf("find the pinned submission: %w", err)
	}
	if err != nil || sub.Private {
		slog.WarnContext(ctx, "--pin-submission names no public submission, so no rating is pinned until it does", "slug", slug)
	}
	return nil
}
