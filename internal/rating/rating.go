// Package rating is the arithmetic of an arena: Bradley-Terry ratings with errors, matchmaking, and the
// sequential tests behind retirement and A/B verdicts. It stores nothing and reads no clock.
//
// A service keeps Counts beside its votes, calls Fit whenever they have changed, and builds one
// Matchmaker from each Board. Boards and matchmakers never change, so any goroutine may use them.
//
// A full refit passes every count. A live refit passes only the counts in which a live model has a seat,
// and the last rows of their retired opponents as Options.Fixed. Both pass the live models as
// Options.Live, and the last ratings of the settled ones as Options.Carry.
package rating

import "math"

const (
	// Center is the mean rating of a group that nothing else anchors.
	Center = 1000.0
	// PointsPerLogit is the Elo scale: a lead of 400 points means odds of ten to one.
	PointsPerLogit = 400 / math.Ln10
	// z95 is how many standard errors a 95% interval reaches to each side.
	z95 = 1.959963984540054
)

// ID names a model. Any integers will do, such as the keys of a table.
type ID = int

// Counts is the record of model A in the first seat against model B in the second. Rows may come in any
// order and may repeat a pair.
type Counts struct {
	A, B ID
	// Bucket is the LengthBucket of these battles. Only a fit with Options.Length reads it.
	Bucket int
	// Ties includes the battles in which both replies were bad.
	AWins, BWins, Ties int
}

// MaxBucket is the largest LengthBucket, and its negative the smallest.
const MaxBucket = 10

// LengthBucket returns the bucket of a battle whose replies have lengths a and b, in any one unit:
// (a - b) / (a + b + 1) in tenths. Battles of unknown lengths belong in bucket 0.
func LengthBucket(a, b int) int {
	x, y := float64(max(a, 0)), float64(max(b, 0))
	return int(math.Round(MaxBucket * (x - y) / (x + y + 1)))
}

// Record is how a model's battles ended.
type Record struct {
	Wins   int `json:"wins"`
	Losses int `json:"losses"`
	Ties   int `json:"ties"`
}

// Battles returns the number of battles.
func (r Record) Battles() int { return r.Wins + r.Losses + r.Ties }

// With returns the record after one more battle, in which the model scored 1, 0.5 or 0.
func (r Record) With(score float64) Record {
	switch score {
	case 1:
		r.Wins++
	case 0:
		r.Losses++
	default:
		r.Ties++
	}
	return r
}

// Plus returns the sum of two records.
func (r Record) Plus(other Record) Record {
	r.add(other.Wins, other.Losses, other.Ties)
	return r
}

// WinRatio returns the share of battles won, a tie counting half. It is 0 when there are none.
func (r Record) WinRatio() float64 {
	return (float64(r.Wins) + float64(r.Ties)/2) / float64(max(r.Battles(), 1))
}

// thin reports whether the record is too short or one-sided for the sandwich error to be trusted alone.
func (r Record) thin() bool { return r.Battles() < 100 || r.Wins == 0 || r.Losses == 0 }

// WinChance returns the expected score of a model rated a in a battle with one rated b.
func WinChance(a, b float64) float64 { return 1 / (1 + math.Exp((b-a)/PointsPerLogit)) }

// Margin returns how far a 95% interval reaches to each side.
func Margin(standardError float64) float64 { return z95 * standardError }

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }
