package rating

import (
	"math"
	"slices"
	"sort"
)

const (
	// evenShare is the part of all draws that ignores gain, so that every pair keeps meeting.
	evenShare = 0.2
	// quickTries is how many pairs a draw proposes before it weighs them all.
	quickTries = 64
)

// Random is a source of numbers from 0 up to but not including 1, such as rand.Float64 of math/rand/v2.
type Random func() float64

// Weight says how welcome a model is in one draw, from 0 (never: it is resting, or has just failed) to 1
// (its engine is loaded). A pair's chance is multiplied by both its weights. Nil means 1 for all.
type Weight func(ID) float64

func (w Weight) of(model ID) float64 {
	if w == nil {
		return 1
	}
	if weight := w(model); weight > 0 {
		return min(weight, 1)
	}
	return 0
}

// Matchmaker draws the pairs from which a board learns most. Building one takes time and memory in the
// square of the number of models; a draw is a binary search, unless nearly all pairs are unwelcome.
type Matchmaker struct {
	models []ID
	// cumulative holds the running sum of the pairs' chances. Pair i < j is at pairIndex(i, j).
	cumulative []float64
}

func pairIndex(i, j int) int { return j*(j-1)/2 + i }

// NewMatchmaker prepares draws among the live models. The board may be nil. Pairs that it cannot compare,
// because a model is new or the two are in different groups, have the highest gain.
func NewMatchmaker(board *Board, live []ID) *Matchmaker {
	m := &Matchmaker{models: slices.Compact(slices.Sorted(slices.Values(live)))}
	gains := make([]float64, 0, pairIndex(0, len(m.models)))
	var total float64
	for j, second := range m.models {
		for _, first := range m.models[:j] {
			gain := board.gain(first, second)
			gains, total = append(gains, gain), total+gain
		}
	}
	var sum float64
	for k, gain := range gains {
		sum += evenShare / float64(len(gains))
		if total > 0 {
			sum += (1 - evenShare) * gain / total
		}
		gains[k] = sum
	}
	m.cumulative = gains
	return m
}

// gain returns the share of the variance of a pair's difference that one more battle would remove. It takes votes as
// independent, since what is owed to few voters does not shrink with more of their battles.
func (b *Board) gain(first, second ID) float64 {
	i, j, ok := b.findPair(first, second)
	if !ok {
		return 1
	}
	d, _ := b.independentDifference(i, j)
	win, loss := chances(d.Value / PointsPerLogit)
	deviation := d.IndependentError / PointsPerLogit
	information := win * loss * deviation * deviation
	return information / (1 + information)
}

// Draw returns the models for the first and the second seat, which a fair coin gives out. It reports false
// if fewer than two models have any weight.
func (m *Matchmaker) Draw(random Random, weight Weight) (a, b ID, ok bool) {
	if len(m.models) < 2 {
		return 0, 0, false
	}
	for range quickTries {
		a, b = m.pair(pick(m.cumulative, random))
		if random() < weight.of(a)*weight.of(b) {
			a, b = Seat(random, a, b)
			return a, b, true
		}
	}
	a, b, ok = m.drawSlowly(random, weight)
	if !ok {
		return 0, 0, false
	}
	a, b = Seat(random, a, b)
	return a, b, true
}

// drawSlowly draws from the same distribution as Draw's proposals, however few pairs are welcome.
func (m *Matchmaker) drawSlowly(random Random, weight Weight) (a, b ID, ok bool) {
	var welcome []int
	var weights []float64
	for i, model := range m.models {
		if w := weight.of(model); w > 0 {
			welcome, weights = append(welcome, i), append(weights, w)
		}
	}
	var sum float64
	for y, j := range welcome {
		for x, i := range welcome[:y] {
			chance := m.chance(i, j) * weights[x] * weights[y]
			sum += chance
			if random()*sum < chance {
				a, b, ok = m.models[i], m.models[j], true
			}
		}
	}
	return a, b, ok
}

// Opponent draws a partner for a model that already has a seat, as when the other has failed to answer. The
// model's own weight is not asked, and it need not be live. It reports false if no other has any weight.
func (m *Matchmaker) Opponent(random Random, model ID, weight Weight) (opponent ID, ok bool) {
	i, live := slices.BinarySearch(m.models, model)
	var sum float64
	for j, other := range m.models {
		if other == model {
			continue
		}
		chance := weight.of(other)
		if live {
			chance *= m.chance(min(i, j), max(i, j))
		}
		sum += chance
		if random()*sum < chance {
			opponent, ok = other, true
		}
	}
	return opponent, ok
}

// Seat returns two models in an order that a fair coin chose.
func Seat(random Random, x, y ID) (a, b ID) {
	if random() < 0.5 {
		return x, y
	}
	return y, x
}

func (m *Matchmaker) chance(i, j int) float64 {
	k := pairIndex(i, j)
	if k == 0 {
		return m.cumulative[0]
	}
	return m.cumulative[k] - m.cumulative[k-1]
}

// pair undoes pairIndex.
func (m *Matchmaker) pair(k int) (a, b ID) {
	j := int((1 + math.Sqrt(float64(1+8*k))) / 2)
	return m.models[k-pairIndex(0, j)], m.models[j]
}

func pick(cumulative []float64, random Random) int {
	return sort.SearchFloat64s(cumulative, random()*cumulative[len(cumulative)-1])
}
