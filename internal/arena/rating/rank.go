package rating

import "slices"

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
// with no row are left out. Its time grows with the square of their number, so call it once a board.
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

// rankGroup ranks rows of one group, which come best first.
func (b *Board) rankGroup(rows []int) []Rank {
	ranks := slices.Repeat([]Rank{{Best: 1, Worst: len(rows)}}, len(rows))
	for k, row := range rows {
		ranks[k].Place = k + 1
		if k > 0 && rounded(b.Ratings[row].Value) == rounded(b.Ratings[rows[k-1]].Value) {
			ranks[k].Place = ranks[k-1].Place
		}
		for above, other := range rows[:ranks[k].Place-1] {
			if b.clearlyAhead(other, row) {
				ranks[k].Best++
				ranks[above].Worst--
			}
		}
	}
	return ranks
}

func (b *Board) clearlyAhead(i, j int) bool {
	x, y := &b.Ratings[i], &b.Ratings[j]
	// No difference has an error above the sum of its parts', which spares most look-ups.
	if x.Value-y.Value > z95*(max(x.Sandwich, x.Fisher)+max(y.Sandwich, y.Fisher)) {
		return true
	}
	d := b.difference(i, j)
	return d.Value > z95*d.StandardError
}
