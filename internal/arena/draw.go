package arena

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tiltyard/tiltyard/ent/hold"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/arena/board"
	"github.com/tiltyard/tiltyard/internal/arena/experiment"
	"github.com/tiltyard/tiltyard/internal/serving"
)

const (
	// lastResort is the weight of a resting submission: it is as good as never drawn while two others can be.
	lastResort = 1e-9
	// askEnginesEvery is the least pause between two looks at which engines are loaded.
	askEnginesEvery = time.Second
)

// draws is what the battles of one process share. Any goroutine may use it: mu guards the choice of the matchmaker,
// which never changes once it is made, and the map in asleep is replaced whole by watchEngines alone.
type draws struct {
	mu         sync.Mutex
	matchmaker *board.Matchmaker

	// asleep holds the submissions of the pool that have an engine to wake. A battle never waits for
	// it, but sends to stale to have it renewed.
	asleep atomic.Pointer[map[string]bool]
	stale  chan struct{}
}

func (d *draws) matchmakerFor(b *board.Board, pool []string) *board.Matchmaker {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.matchmaker.Serves(b, pool) {
		d.matchmaker = board.NewMatchmaker(b, pool)
	}
	return d.matchmaker
}

// A draw fills the seats of one battle.
type draw struct {
	matchmaker *board.Matchmaker
	// weights has an entry for each submission of the pool, which is 0 once it has been drawn.
	weights map[string]float64
	// anchor, unless empty, is the id of the submission that keeps the first seat until the coin is tossed.
	anchor string
}

// newDraw reads the pool from the table and not from the board, so that what has just been retired is never drawn.
func (s *Service) newDraw(ctx context.Context) (*draw, error) {
	ratings, err := s.Boards.Last(ctx)
	if err != nil {
		return nil, err
	}
	var rows []struct {
		ID       string     `json:"id"`
		Failures int        `json:"failures_in_a_row"`
		FailedAt *time.Time `json:"failed_at"`
	}
	err = s.db.Read.Submission.Query().Where(s.submissions.TakesBattles()).Order(entsub.ByID()).
		Select(entsub.FieldID, entsub.FieldFailuresInARow, entsub.FieldFailedAt).Scan(ctx, &rows)
	if err != nil {
		return nil, err
	}
	select {
	case s.draws.stale <- struct{}{}:
	default:
	}

	d, pool, asleep := &draw{weights: make(map[string]float64, len(rows))}, make([]string, len(rows)), s.draws.asleep.Load()
	for i, row := range rows {
		pool[i], d.weights[row.ID] = row.ID, 1
		if s.config.Rest.Applies(row.Failures, row.FailedAt) {
			d.weights[row.ID] = lastResort
		} else if asleep != nil && (*asleep)[row.ID] {
			d.weights[row.ID] = s.config.AsleepWeight
		}
	}
	d.matchmaker = s.draws.matchmakerFor(ratings, pool)
	// A larger pool retires a loser, for which it needs that loser's battles.
	if len(pool) <= s.config.Retirement.MinPool {
		for _, id := range pool {
			d.weights[id] *= d.matchmaker.Welcome(id)
		}
	}
	return d, nil
}

// firstPair gives the experiments their share of the battles, and those for which the pool has no pair.
func (s *Service) firstPair(ctx context.Context, d *draw, who identity) (pair [2]string, ok bool, err error) {
	pair, ok = d.pair()
	if !ok || s.Experiments.Reserves() {
		reserved, wanted, err := s.Experiments.Pair(ctx, experiment.Seating{DeveloperID: who.developerID, Voter: who.name, AnchorID: d.anchor})
		if err != nil {
			return pair, false, err
		}
		if wanted {
			pair, ok = reserved, true
		}
	}
	if ok {
		d.weights[pair[0]], d.weights[pair[1]] = 0, 0
	}
	return pair, ok, nil
}

func (d *draw) weight(id string) float64 { return d.weights[id] }

// hasSpare reports whether a submission that is not resting could still take a seat.
func (d *draw) hasSpare() bool {
	for _, weight := range d.weights {
		if weight > lastResort {
			return true
		}
	}
	return false
}

// pair draws from the pool.
func (d *draw) pair() (pair [2]string, ok bool) {
	if d.anchor == "" {
		pair[0], pair[1], ok = d.matchmaker.Pair(d.weight)
		return pair, ok
	}
	opponent, ok := d.matchmaker.Opponent(d.anchor, d.weight)
	return [2]string{d.anchor, opponent}, ok
}

func (d *draw) opponent(of string) (id string, ok bool) {
	id, ok = d.matchmaker.Opponent(of, d.weight)
	if ok {
		d.weights[id] = 0
	}
	return id, ok
}

// watchEngines asks the runtime, which may be a cluster, only while battles are being made.
func (s *Service) watchEngines() {
	for {
		select {
		case <-s.draws.stale:
		case <-s.life.Done():
			return
		}
		if asleep, err := s.findAsleep(s.life); err == nil {
			s.draws.asleep.Store(&asleep)
		} else if s.life.Err() == nil {
			slog.Warn("matchmaking cannot tell which engines are loaded", "error", err)
		}
		select {
		case <-time.After(askEnginesEvery):
		case <-s.life.Done():
		}
	}
}

func (s *Service) findAsleep(ctx context.Context) (map[string]bool, error) {
	holds, err := s.db.Read.Hold.Query().Where(hold.RoleEQ(hold.RoleMODEL), hold.HasSubmissionWith(s.submissions.TakesBattles())).All(ctx)
	if err != nil {
		return nil, err
	}
	if err := s.fleet.PreferBuilds(ctx, holds); err != nil {
		return nil, err
	}
	asleep, health := map[string]bool{}, map[string]serving.Health{}
	for _, h := range holds {
		if health[h.ArtifactID] == "" {
			status, err := s.fleet.Status(ctx, h.ArtifactID)
			if err != nil {
				return nil, err
			}
			health[h.ArtifactID] = status.Health
		}
		if health[h.ArtifactID] != serving.Ready {
			asleep[h.SubmissionID] = true
		}
	}
	return asleep, nil
}
