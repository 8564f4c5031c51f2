package rating

import (
	"iter"
	"maps"
	"slices"
	"sort"
)

// Rank is a model's place in its group, from 1.
type Rank struct {
	// Place goes by rating alone. Equal ratings share it.
	Place int `json:"place"`
	// Best counts only the models that are ahead by more than the 95% margin of the difference, and Worst
	// all that are not behind by that much.
	Best  int `json:"best"`
	Worst int `json:"worst"`
}

// Ranks ranks the given models, such as the eligible ones, against each other, each group by itself. Models
// with no row are left out. Its time grows with the number of pairs whose Difference is exact.
func (b *Board) Ranks(models []ID) map[ID]Rank {
	var rows []int
	for _, id := range models {
		if row, ok := b.find(id); ok {
			rows = append(rows, row)
		}
	}
	slices.Sort(rows)
	rows = slices.Compact(rows)

	ranks := make(map[ID]Rank, len(rows))
	for len(rows) > 0 {
		size := 1
		for size < len(rows) && b.Ratings[rows[size]].Group == b.Ratings[rows[0]].Group {
			size++
		}
		for k, rank := range b.rankGroup(rows[:size]) {
			ranks[b.Ratings[rows[k]].Model] = rank
		}
		rows = rows[size:]
	}
	return ranks
}

// rankGroup ranks rows of one group, which come best first. In a long history most differences have only a bound
// for their error, so it counts by that bound first and then corrects the pairs that are known exactly.
func (b *Board) rankGroup(rows []int) []Rank {
	ranks := b.rankByIntervals(rows)
	for above, below := range b.exactPairs(rows) {
		low, _ := b.Ratings[rows[above]].Interval()
		_, high := b.Ratings[rows[below]].Interval()
		ahead, counted := b.ahead(rows[above], rows[below]), low > high
		switch {
		case ahead && !counted:
			ranks[below].Best++
			ranks[above].Worst--
		case counted && !ahead:
			ranks[below].Best--
			ranks[above].Worst++
		}
	}
	return ranks
}

// ahead reports whether one row leads another by more than the margin of their difference.
func (b *Board) ahead(i, j int) bool {
	// Voters only ever widen the margin, and allowing for them is most of the work.
	if d, _ := b.independentDifference(i, j); d.Value <= Margin(d.IndependentError) {
		return false
	}
	d := b.difference(i, j)
	return d.Value > Margin(d.StandardError)
}

// rankByIntervals takes a model as ahead of another if their intervals do not overlap.
func (b *Board) rankByIntervals(rows []int) []Rank {
	n := len(rows)
	lows, highs, ranks := make([]float64, n), make([]float64, n), make([]Rank, n)
	for k, row := range rows {
		lows[k], highs[k] = b.Ratings[row].Interval()
	}
	slices.Sort(lows)
	slices.Sort(highs)
	for k, row := range rows {
		low, high := b.Ratings[row].Interval()
		ahead := n - sort.Search(n, func(i int) bool { return lows[i] > high })
		behind := sort.SearchFloat64s(highs, low)
		ranks[k] = Rank{Place: k + 1, Best: 1 + ahead, Worst: n - behind}
		if k > 0 && rounded(b.Ratings[row].Value) == rounded(b.Ratings[rows[k-1]].Value) {
			ranks[k].Place = ranks[k-1].Place
		}
	}
	return ranks
}

// exactPairs yields the pairs of indexes into rows whose difference has an exact error, the lower index first.
func (b *Board) exactPairs(rows []int) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		byUnknown := make(map[int32]int, len(rows))
		for k, row := range rows {
			if b.unknown[row] != outside {
				byUnknown[b.unknown[row]] = k
			}
		}
		for unknown, k := range byUnknown {
			// The one model that holds the group in place has a covariance of zero with every other.
			others := maps.Keys(byUnknown)
			if unknown != none {
				others = b.covariance.Later(unknown)
			}
			for other := range others {
				if j, ok := byUnknown[other]; ok && j != k && !yield(min(j, k), max(j, k)) {
					return
				}
			}
		}
	}
}
