package board

import (
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/tiltyard/tiltyard/internal/rating"
)

// Matchmaker draws, among a pool of submissions, the pairs from which a board learns most.
type Matchmaker struct {
	board  *Board
	pool   []string
	models map[string]rating.ID
	ids    map[rating.ID]string
	draws  *rating.Matchmaker
	// welcomes works out Welcome for the whole pool when it is first asked.
	welcomes func() map[string]float64
}

// NewMatchmaker prepares draws among the pool, which may hold submissions that are newer than the board.
func NewMatchmaker(b *Board, pool []string) *Matchmaker {
	m := &Matchmaker{board: b, pool: pool, models: map[string]rating.ID{}, ids: map[rating.ID]string{}}
	models := make([]rating.ID, len(pool))
	for i, id := range pool {
		// No row has a negative number.
		models[i] = -1 - i
		if row := b.Row(id, false); row != nil {
			models[i] = row.model
		}
		m.models[id], m.ids[models[i]] = models[i], id
	}
	m.draws = rating.NewMatchmaker(b.plain.fit, models)
	m.welcomes = sync.OnceValue(func() map[string]float64 {
		welcomes := make(map[string]float64, len(pool))
		for i, id := range pool {
			welcomes[id] = b.plain.fit.Welcome(models[i], models)
		}
		return welcomes
	})
	return m
}

// Welcome returns rating.Board.Welcome for a submission of the pool.
func (m *Matchmaker) Welcome(id string) float64 { return m.welcomes()[id] }

// Serves reports whether it was made for this board and pool. A nil Matchmaker serves none.
func (m *Matchmaker) Serves(b *Board, pool []string) bool {
	return m != nil && m.board == b && slices.Equal(m.pool, pool)
}

// Pair draws two submissions. A weight runs from 0 (never) to 1. It reports false if fewer than two have any.
func (m *Matchmaker) Pair(weight func(id string) float64) (a, b string, ok bool) {
	x, y, ok := m.draws.Draw(rand.Float64, m.weight(weight))
	return m.ids[x], m.ids[y], ok
}

// Opponent draws a partner from the pool for a submission, which need not be in it.
func (m *Matchmaker) Opponent(id string, weight func(id string) float64) (opponent string, ok bool) {
	seated, inPool := m.models[id]
	if !inPool {
		seated = -1 - len(m.pool)
	}
	model, ok := m.draws.Opponent(rand.Float64, seated, m.weight(weight))
	return m.ids[model], ok
}

func (m *Matchmaker) weight(of func(id string) float64) rating.Weight {
	return func(model rating.ID) float64 { return of(m.ids[model]) }
}
