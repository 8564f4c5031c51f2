package ratingtest

import (
	"slices"

	"github.com/tiltyard/tiltyard/internal/rating"
)

// Crowd is the voters of an arena, each with a taste of their own.
type Crowd struct {
	// HeavyShare is the part of all votes that the first voter casts, on top of an even part of the rest.
	HeavyShare float64
	// Counts has a row for each vote, by voter.
	Counts [][]rating.Counts

	arena *Arena
	// strengths holds, by voter, what each model is worth to them.
	strengths [][]float64
}

// NewCrowd draws voters whose own liking for each model is normal around its strength, with the given deviation.
func (a *Arena) NewCrowd(voters int, deviation float64) *Crowd {
	c := &Crowd{arena: a, Counts: make([][]rating.Counts, voters)}
	for range voters {
		own := slices.Clone(a.Strengths)
		for model := range own {
			own[model] += deviation * a.NormFloat64()
		}
		c.strengths = append(c.strengths, own)
	}
	return c
}

// Vote lets a voter judge one battle.
func (c *Crowd) Vote(voter int, first, second rating.ID) {
	row := rating.Counts{A: first, B: second}
	count(&row, c.arena.Score(c.strengths[voter][first], c.strengths[voter][second]))
	c.Counts[voter] = append(c.Counts[voter], row)
}

// VoteEvenly plays battles between even draws of the models, each before a voter who is drawn for it.
func (c *Crowd) VoteEvenly(battles int) {
	for range battles {
		voter := c.arena.IntN(len(c.Counts))
		if c.arena.Float64() < c.HeavyShare {
			voter = 0
		}
		first, second := c.arena.Pair(len(c.arena.Strengths))
		c.Vote(voter, first, second)
	}
}
