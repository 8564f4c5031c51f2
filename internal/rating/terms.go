package rating

import "math"

// Effects is what the seat and the length of a reply are worth in one group, in points. Each is zero if it was
// not fitted.
type Effects struct {
	// Seat is the worth of the first seat when the replies are equally long, and Length that of one standard
	// deviation of the length term.
	Seat, Length Estimate
}

// terms are the unknowns behind a group's Effects. Groups share none, or the battles of one would move the
// ratings of another that it never met.
type terms struct {
	seat, length term
	// bucketScale turns a bucket into standard deviations of the length term.
	bucketScale float64
}

type term struct {
	logit   float64
	unknown int32
}

func (p *problem) termsOf(c cell) *terms { return &p.groups[p.models[c.a].group].terms }

// addTerms gives each group's seat and length their unknowns, where asked. A length term that never varies
// explains nothing, and is left out.
func (p *problem) addTerms() {
	moments := make([]struct{ n, sum, squares float64 }, len(p.groups))
	for _, c := range p.cells {
		m, x := &moments[p.models[c.a].group], float64(c.bucket)
		m.n, m.sum, m.squares = m.n+c.battles(), m.sum+c.battles()*x*float64(c.seat), m.squares+c.battles()*x*x
	}
	for k, m := range moments {
		g := &p.groups[k]
		g.battles, g.seat.unknown, g.length.unknown = int(m.n), none, none
		if p.opts.Seat {
			g.seat.unknown = p.newUnknown()
		}
		if variance := m.squares/m.n - m.sum/m.n*m.sum/m.n; variance > 0 {
			g.length.unknown, g.bucketScale = p.newUnknown(), 1/math.Sqrt(variance)
		}
	}
}

// addTermPriors gives each term virtual ties between a model and itself, in case one seat or length always won.
func (p *problem) addTermPriors() {
	for _, g := range p.groups {
		ties := cell{a: g.first, b: g.first, ties: p.opts.Prior}
		if g.seat.unknown != none {
			seated := ties
			seated.seat = 1
			p.cells = append(p.cells, seated)
		}
		if g.length.unknown != none {
			ties.bucket = int8(min(math.Ceil(1/g.bucketScale), MaxBucket))
			p.cells = append(p.cells, ties)
		}
	}
}

// effects returns the fitted terms of a group that has these rows.
func (g group) effects(rows []Rating, cov covariance, voters termInfluences) Effects {
	var all Record
	for _, r := range rows {
		all.add(r.Wins, r.Losses, r.Ties)
	}
	// Most battles are in two rows.
	all = Record{all.Wins / 2, all.Losses / 2, all.Ties / 2}
	estimate := func(t term, voters *influence) Estimate {
		if t.unknown == none {
			return Estimate{}
		}
		return newEstimate(PointsPerLogit*t.logit, cov.variance(t.unknown), all, voters)
	}
	return Effects{Seat: estimate(g.seat, voters.seat), Length: estimate(g.length, voters.length)}
}

// Effects returns those of a model's group.
func (b *Board) Effects(model ID) Effects {
	row, ok := b.Rating(model)
	if !ok {
		return Effects{}
	}
	return b.effects[row.Group]
}
