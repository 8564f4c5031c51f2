package rating

import (
	"cmp"
	"context"
	"math"
	"slices"
)

// Estimate is a figure with its errors, in points.
type Estimate struct {
	Value float64 `json:"value"`
	// StandardError allows for voters, as far as Options.Voters names them. It includes the allowance for their
	// being few, so a 95% interval is always Margin(StandardError) to each side.
	StandardError float64 `json:"standardError"`
	// IndependentError takes all votes as independent. StandardError is never smaller.
	IndependentError float64 `json:"independentError"`
	Support
}

// newEstimate takes the variance of independent votes, and the voters' influence if there is any.
func newEstimate(value float64, variance complex128, record Record, voters *influence) Estimate {
	independent := standardError(variance, record.thin())
	if voters == nil {
		return Estimate{value, independent, independent, Support{NumUnattributed: record.Battles()}}
	}
	_, fisher := standardErrors(variance)
	return Estimate{value, voters.standardError(independent, fisher), independent, voters.Support}
}

// Interval returns the 95% interval.
func (e Estimate) Interval() (low, high float64) {
	return e.Value - Margin(e.StandardError), e.Value + Margin(e.StandardError)
}

// Rating is one model's row on a board. Its errors are measured from the mean of the group's carried models if
// there are two or more, otherwise from its fixed models, otherwise from its mean.
type Rating struct {
	Model ID `json:"model"`
	Estimate
	// IndependentError is Sandwich; under 100 battles, or with no win or no loss, the larger of it and Fisher.
	Sandwich float64 `json:"sandwich"`
	Fisher   float64 `json:"fisher"`
	// Group is the lowest ID that battles connect this model to. Ratings compare only within a group.
	Group ID `json:"group"`
	Record

	influence *influence
}

// Board is the result of a fit. Callers must not change it.
type Board struct {
	// Ratings goes through the groups in order, and through each from its best model down.
	Ratings []Rating
	// Groups lists the values of Rating.Group, the group with the most rows first.
	Groups []ID
	// NeedsFullFit is set when battles have joined groups whose fixed models were rated apart. Their scales
	// do not agree, so the board is not to be trusted: fit again with all counts and nothing fixed.
	NeedsFullFit bool

	row        map[ID]int
	unknown    []int32 // by row
	covariance covariance
	voters     influences
	effects    map[ID]Effects // by group
	// regrouped maps the groups of the fixed models to the groups that they are in now.
	regrouped map[ID]ID
}

func (p *problem) board(ctx context.Context, voters influences) (*Board, error) {
	cov, variances, err := p.variances(ctx)
	if err != nil {
		return nil, err
	}
	b := &Board{row: make(map[ID]int, len(p.models)), covariance: cov, voters: voters, effects: map[ID]Effects{}, regrouped: map[ID]ID{}}
	for _, m := range p.models {
		if m.fixed != nil {
			b.regrouped[m.fixed.Group] = p.groups[m.group].label
		}
	}
	groups := make([][]Rating, 0, len(p.groups))
	for k, g := range p.groups {
		b.NeedsFullFit = b.NeedsFullFit || g.mixed
		if len(g.members) > 0 {
			rows := p.rows(k, variances, voters)
			groups = append(groups, rows)
			b.effects[g.label] = g.effects(rows, cov, voters.terms[g.label])
		}
	}
	slices.SortStableFunc(groups, func(x, y []Rating) int { return cmp.Compare(len(y), len(x)) })
	for _, rows := range groups {
		b.Groups = append(b.Groups, rows[0].Group)
		for _, r := range rows {
			b.row[r.Model] = len(b.Ratings)
			b.Ratings, b.unknown = append(b.Ratings, r), append(b.unknown, p.models[p.index[r.Model]].unknown)
		}
	}
	return b, nil
}

// rows returns the ratings of one group, best first.
func (p *problem) rows(groupIndex int, variances []complex128, voters influences) []Rating {
	g, origin := p.groups[groupIndex], p.origin(groupIndex)
	rows := make([]Rating, len(g.members))
	for k, i := range g.members {
		m := p.models[i]
		rows[k] = Rating{Model: m.id, Group: g.label, Record: m.record, influence: voters.models[m.id]}
		rows[k].Estimate = newEstimate(origin+PointsPerLogit*m.logit, variances[i], m.record, rows[k].influence)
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

// Independent returns the same board with the errors of independent votes.
func (b *Board) Independent() *Board {
	independent := *b
	independent.Ratings = slices.Clone(b.Ratings)
	for i := range independent.Ratings {
		r := &independent.Ratings[i]
		r.StandardError, r.influence = r.IndependentError, nil
	}
	independent.effects = make(map[ID]Effects, len(b.effects))
	for group, e := range b.effects {
		e.Seat.StandardError, e.Length.StandardError = e.Seat.IndependentError, e.Length.IndependentError
		independent.effects[group] = e
	}
	return &independent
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
