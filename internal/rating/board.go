package rating

import (
	"cmp"
	"context"
	"math"
	"slices"
)

// Rating is one model's row on a board. Values and errors are in points.
type Rating struct {
	Model ID      `json:"model"`
	Value float64 `json:"value"`
	// StandardError is Sandwich; under 100 battles, or with no win or no loss, the larger of it and Fisher.
	// It is measured from the mean of the group's carried models if there are two or more, otherwise from
	// its fixed models, otherwise from its mean.
	StandardError float64 `json:"standardError"`
	Sandwich      float64 `json:"sandwich"`
	Fisher        float64 `json:"fisher"`
	// Group is the lowest ID that battles connect this model to. Ratings compare only within a group.
	Group ID `json:"group"`
	Record
}

// Interval returns the 95% interval of the rating.
func (r Rating) Interval() (low, high float64) {
	return r.Value - z95*r.StandardError, r.Value + z95*r.StandardError
}

// Effect is what the seat or the length is worth, in points.
type Effect struct {
	Value         float64 `json:"value"`
	StandardError float64 `json:"standardError"`
}

// Board is the result of a fit. Callers must not change it.
type Board struct {
	// Ratings goes through the groups in order, and through each from its best model down.
	Ratings []Rating
	// Groups lists the values of Rating.Group, the group with the most rows first.
	Groups []ID
	// Seat is the worth of the first seat when the replies are equally long, and Length that of one standard
	// deviation of the length term. Each is zero if it was not fitted.
	Seat, Length Effect
	// NeedsFullFit is set when battles have joined groups whose fixed models were rated apart. Their scales
	// do not agree, so the board is not to be trusted: fit again with all counts and nothing fixed.
	NeedsFullFit bool

	row        map[ID]int
	unknown    []int32 // by row
	covariance covariance
	// regrouped maps the groups of the fixed models to the groups that they are in now.
	regrouped map[ID]ID
}

func (p *problem) board(ctx context.Context) (*Board, error) {
	cov, variances, err := p.variances(ctx)
	if err != nil {
		return nil, err
	}
	b := &Board{row: make(map[ID]int, len(p.models)), covariance: cov, regrouped: map[ID]ID{}}
	for _, m := range p.models {
		if m.fixed != nil {
			b.regrouped[m.fixed.Group] = p.groups[m.group].label
		}
	}
	groups := make([][]Rating, 0, len(p.groups))
	for k, g := range p.groups {
		b.NeedsFullFit = b.NeedsFullFit || g.mixed
		if len(g.members) > 0 {
			groups = append(groups, p.rows(k, variances))
		}
	}
	slices.SortStableFunc(groups, func(x, y []Rating) int { return cmp.Compare(len(y), len(x)) })
	var all Record
	for _, rows := range groups {
		b.Groups = append(b.Groups, rows[0].Group)
		for _, r := range rows {
			b.row[r.Model] = len(b.Ratings)
			b.Ratings, b.unknown = append(b.Ratings, r), append(b.unknown, p.models[p.index[r.Model]].unknown)
			all.add(r.Wins, r.Losses, r.Ties)
		}
	}
	// Most battles are in two rows.
	thin := Record{all.Wins / 2, all.Losses / 2, all.Ties / 2}.thin()
	b.Seat = Effect{PointsPerLogit * p.seat.logit, standardError(cov.variance(p.seat.unknown), thin)}
	b.Length = Effect{PointsPerLogit * p.length.logit, standardError(cov.variance(p.length.unknown), thin)}
	return b, nil
}

// rows returns the ratings of one group, best first.
func (p *problem) rows(groupIndex int, variances []complex128) []Rating {
	g, origin := p.groups[groupIndex], p.origin(groupIndex)
	rows := make([]Rating, len(g.members))
	for k, i := range g.members {
		m := p.models[i]
		rows[k] = Rating{
			Model: m.id, Value: origin + PointsPerLogit*m.logit, Group: g.label, Record: m.record,
			StandardError: standardError(variances[i], m.record.thin()),
		}
		rows[k].Sandwich, rows[k].Fisher = standardErrors(variances[i])
	}
	slices.SortStableFunc(rows, func(x, y Rating) int { return cmp.Compare(rounded(y.Value), rounded(x.Value)) })
	return rows
}

// With returns the board of a live refit together with the rows that were its Options.Fixed, whether or not
// those models met a live one. A difference to such a row is never exact.
func (b *Board) With(fixed []Rating) *Board {
	if len(fixed) == 0 {
		return b
	}
	all, sizes := *b, map[ID]int{}
	all.Ratings = slices.Clone(b.Ratings)
	for _, r := range fixed {
		if group, ok := b.regrouped[r.Group]; ok {
			r.Group = group
		}
		all.Ratings = append(all.Ratings, r)
	}
	for _, r := range all.Ratings {
		sizes[r.Group]++
	}
	slices.SortFunc(all.Ratings, func(x, y Rating) int {
		if x.Group != y.Group {
			return cmp.Or(sizes[y.Group]-sizes[x.Group], x.Group-y.Group)
		}
		return cmp.Or(cmp.Compare(rounded(y.Value), rounded(x.Value)), x.Model-y.Model)
	})
	all.Groups, all.row, all.unknown = nil, make(map[ID]int, len(all.Ratings)), make([]int32, len(all.Ratings))
	for k, r := range all.Ratings {
		if k == 0 || r.Group != all.Ratings[k-1].Group {
			all.Groups = append(all.Groups, r.Group)
		}
		all.row[r.Model], all.unknown[k] = k, outside
		if row, fitted := b.row[r.Model]; fitted {
			all.unknown[k] = b.unknown[row]
		}
	}
	return &all
}

// rounded drops the digits of a rating that are rounding noise, so that equal models compare as equal.
func rounded(points float64) float64 { return math.Round(points * 1e6) }

// Rating returns a model's row, if it has one. A nil board has none.
func (b *Board) Rating(model ID) (Rating, bool) {
	row, ok := b.find(model)
	if !ok {
		return Rating{}, false
	}
	return b.Ratings[row], true
}

func (b *Board) find(model ID) (row int, ok bool) {
	if b != nil {
		row, ok = b.row[model]
	}
	return row, ok
}

// Difference is one model's rating less another's, in points.
type Difference struct {
	Value         float64
	StandardError float64
	// Exact is always set for two live models, and for two that met. Where it is not, StandardError is an
	// upper bound: the sum of the two models' errors.
	Exact bool
}

// Difference compares two models. It reports false if either has no row, or they are in different groups.
func (b *Board) Difference(first, second ID) (Difference, bool) {
	i, ok := b.find(first)
	j, ok2 := b.find(second)
	if !ok || !ok2 || b.Ratings[i].Group != b.Ratings[j].Group {
		return Difference{}, false
	}
	return b.difference(i, j), true
}

func (b *Board) difference(i, j int) Difference {
	x, y := &b.Ratings[i], &b.Ratings[j]
	d := Difference{Value: x.Value - y.Value, StandardError: x.StandardError + y.StandardError}
	u, v := b.unknown[i], b.unknown[j]
	if shared, known := b.covariance.between(u, v); known {
		variance := b.covariance.variance(u) + b.covariance.variance(v) - 2*shared
		d.StandardError, d.Exact = standardError(variance, x.thin() || y.thin()), true
	}
	return d
}

// ChanceBetter returns the chance that the first model is truly the stronger. WinChance gives the chance
// that it wins one battle.
func (d Difference) ChanceBetter() float64 {
	if d.Value == 0 {
		return 0.5
	}
	return math.Erfc(-d.Value/d.StandardError/math.Sqrt2) / 2
}
