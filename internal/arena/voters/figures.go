package voters

import "math"

const (
	// oddShare is the least share of a voter's choices that makes a habit.
	oddShare = 0.75
	// oddSurprise is how many standard deviations above a fair coin a habit must be. A coin gets there about once
	// in 1,000 times, and a voter who never wavers after 11 choices.
	oddSurprise = 3.3
)

// Oddity is a habit that chance hardly explains. It is a reason to look, and no proof of bad faith.
type Oddity string

// The oddities.
const (
	OneSeat      Oddity = "ONE_SEAT"
	AgainstCrowd Oddity = "AGAINST_CROWD"
)

// Figures describes one voter's votes: those that are rated, or would be if the voter were not void.
type Figures struct {
	NumVotes int
	// Share is of all rated votes. For a void voter it is the share that restoring would give.
	Share float64

	id                      string
	void                    bool
	firstSeat, againstCrowd proportion
}

// FirstSeatShare returns how often the first reply won, of the votes that had a winner. It is nil if none had.
func (f *Figures) FirstSeatShare() *float64 { return f.firstSeat.share() }

// AgainstCrowdShare returns how often the voter went against the other voters of the same two submissions, or nil
// if those never had a favorite.
func (f *Figures) AgainstCrowdShare() *float64 { return f.againstCrowd.share() }

// Oddities lists the voter's habits.
func (f *Figures) Oddities() []Oddity {
	oddities := []Oddity{}
	if f.oneSeat().odd() {
		oddities = append(oddities, OneSeat)
	}
	if f.againstCrowd.odd() {
		oddities = append(oddities, AgainstCrowd)
	}
	return oddities
}

// oneSeat counts the choices of whichever seat the voter favors.
func (f *Figures) oneSeat() proportion {
	return proportion{max(f.firstSeat.count, f.firstSeat.of-f.firstSeat.count), f.firstSeat.of}
}

type proportion struct{ count, of int }

func (p proportion) share() *float64 {
	if p.of == 0 {
		return nil
	}
	return new(float64(p.count) / float64(p.of))
}

// surprise returns how many standard deviations the count is above that of a fair coin.
func (p proportion) surprise() float64 {
	return float64(2*p.count-p.of) / math.Sqrt(float64(max(p.of, 1)))
}

func (p proportion) odd() bool {
	return p.surprise() >= oddSurprise && float64(p.count) >= oddShare*float64(p.of)
}
