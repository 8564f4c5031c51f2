// Package ratingtest simulates battles between models of known strength.
package ratingtest

import (
	"math/rand/v2"

	"github.com/tiltyard/tiltyard/internal/rating"
)

// Arena plays battles and counts them. A model's ID is its index in Strengths.
type Arena struct {
	*rand.Rand
	// Strengths holds the true ratings.
	Strengths []float64
	// TieRate is the chance of a tie between equals. Ties do not change a model's expected score.
	TieRate float64
	// Counts has a row for each pair, seat order and bucket.
	Counts []rating.Counts

	rows map[[3]int]int
}

// NewArena returns an arena whose strengths are normal around 1000, with the given standard deviation.
func NewArena(seed uint64, models int, spread float64) *Arena {
	a := &Arena{Rand: rand.New(rand.NewPCG(seed, 0)), rows: map[[3]int]int{}}
	for range models {
		a.Strengths = append(a.Strengths, rating.Center+spread*a.NormFloat64())
	}
	return a
}

// Score draws the result of a model of one strength against another: 1, 0.5 or 0.
func (a *Arena) Score(first, second float64) float64 {
	win := rating.WinChance(first, second)
	tie := a.TieRate * 2 * min(win, 1-win)
	switch u := a.Float64(); {
	case u < tie:
		return 0.5
	case u < win+tie/2:
		return 1
	}
	return 0
}

// Play counts one battle in a length bucket, with a bonus in points for the first seat.
func (a *Arena) Play(first, second rating.ID, bucket int, bonus float64) {
	key := [3]int{first, second, bucket}
	row, ok := a.rows[key]
	if !ok {
		row = len(a.Counts)
		a.rows[key] = row
		a.Counts = append(a.Counts, rating.Counts{A: first, B: second, Bucket: bucket})
	}
	count(&a.Counts[row], a.Score(a.Strengths[first]+bonus, a.Strengths[second]))
}

func count(c *rating.Counts, score float64) {
	switch score {
	case 1:
		c.AWins++
	case 0:
		c.BWins++
	default:
		c.Ties++
	}
}

// Pair draws two different models evenly from the first n.
func (a *Arena) Pair(n int) (first, second rating.ID) {
	first = a.IntN(n)
	return first, (first + 1 + a.IntN(n-1)) % n
}

// PlayEvenly plays battles between even draws from the first n models.
func (a *Arena) PlayEvenly(n, battles int) {
	for range battles {
		first, second := a.Pair(n)
		a.Play(first, second, 0, 0)
	}
}

// PlaySuccession lets the models through a pool of the given size, in order of ID, and returns the last pool.
// Each newcomer replaces a random model, so lifetimes are uneven, but the first veterans never leave. It plays
// every model of the pool the given number of times in each seat.
func (a *Arena) PlaySuccession(size, veterans, battles int) []rating.ID {
	var pool []rating.ID
	for model := range a.Strengths {
		if len(pool) == size {
			leaving := veterans + a.IntN(size-veterans)
			pool[leaving] = pool[size-1]
			pool = pool[:size-1]
		}
		for _, other := range pool {
			for _, c := range [2]rating.Counts{{A: model, B: other}, {A: other, B: model}} {
				for range battles {
					count(&c, a.Score(a.Strengths[c.A], a.Strengths[c.B]))
				}
				a.Counts = append(a.Counts, c)
			}
		}
		pool = append(pool, model)
	}
	return pool
}
