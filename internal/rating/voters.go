package rating

import (
	"context"
	"slices"

	"github.com/tiltyard/tiltyard/internal/parallel"
	"github.com/tiltyard/tiltyard/internal/rating/ldl"
)

// maxClusters bounds the work and the memory of allowing for voters, which are one solve and one number per model
// for each cluster. Up to this many voters are a cluster each. More share them in turn, which leaves the
// variances unbiased and adds a noise of about 3% to an error.
const maxClusters = 512

// Support says whose votes a figure rests on. It is zero where nothing is known of that.
type Support struct {
	// NumVoters counts the different voters.
	NumVoters int `json:"voters"`
	// NumUnattributed counts the battles whose voter is not known. They are taken as independent.
	NumUnattributed int `json:"unattributed"`
}

// SingleVoter reports whether one voter cast every vote. The figure and its error then describe that voter's
// taste, and say nothing of anybody else's.
func (s Support) SingleVoter() bool { return s.NumVoters == 1 && s.NumUnattributed == 0 }

// voterSums adds up the votes of each cluster of voters. Its figures are the models by index, and after them
// the groups, on whose battles their seat and length rest.
type voterSums struct {
	// scores holds, by cluster and unknown, the slope of the log-likelihood of the cluster's votes.
	scores [][]float64
	// battles is by cluster and figure.
	battles [][]float32
	figures []voterShares
}

// voterShares says how the battles of one figure are spread over voters.
type voterShares struct {
	voters, attributed int
	// squares is the sum, over the voters, of the square of their battles.
	squares float64
}

// sumVoters passes once over Options.Voters. It needs the fitted strengths.
func (p *problem) sumVoters() *voterSums {
	figures := len(p.models) + len(p.groups)
	sums := &voterSums{figures: make([]voterShares, figures)}
	// battles holds one voter's by figure, and touched lists the figures that have any.
	battles, touched := make([]int, figures), []int32(nil)
	next := 0
	for counts := range p.opts.Voters {
		if next == len(sums.scores) {
			sums.scores = append(sums.scores, make([]float64, p.unknowns))
			sums.battles = append(sums.battles, make([]float32, figures))
		}
		for _, row := range counts {
			c, ok := p.voterCell(row)
			if !ok {
				continue
			}
			win, loss := chances(p.lead(c))
			p.addScore(sums.scores[next], c, win, loss)
			for _, figure := range [3]int32{c.a, c.b, int32(len(p.models) + p.models[c.a].group)} {
				if battles[figure] == 0 {
					touched = append(touched, figure)
				}
				battles[figure] += row.AWins + row.BWins + row.Ties
			}
		}
		if len(touched) == 0 {
			continue
		}
		for _, figure := range touched {
			n, shares := battles[figure], &sums.figures[figure]
			shares.voters++
			shares.attributed += n
			shares.squares += float64(n) * float64(n)
			sums.battles[next][figure] += float32(n)
			battles[figure] = 0
		}
		touched = touched[:0]
		next = (next + 1) % maxClusters
	}
	return sums
}

// voterCell reports false for a row that has no place in the fit, as when it was read a moment after the counts.
func (p *problem) voterCell(row Counts) (cell, bool) {
	a, hasA := p.find(row.A)
	b, hasB := p.find(row.B)
	if !hasA || !hasB || row.empty() || p.models[a].group != p.models[b].group {
		return cell{}, false
	}
	return p.newCell(a, b, row), true
}

// find returns a model's index. IDs that count from 0, as those of a file do, need no look into the map.
func (p *problem) find(id ID) (int32, bool) {
	if id >= 0 && id < len(p.models) && p.models[id].id == id {
		return int32(id), true
	}
	i, ok := p.index[id]
	return i, ok
}

// influences returns how voters move each figure, where any is known. It needs the factor of the Hessian.
func (p *problem) influences(ctx context.Context, hessian *ldl.Matrix[float64]) (influences, error) {
	if p.opts.VotersOf != nil {
		return p.opts.VotersOf.voters, nil
	}
	if p.opts.Voters == nil {
		return influences{}, nil
	}
	sums := p.sumVoters()
	if !slices.ContainsFunc(sums.figures, func(shares voterShares) bool { return shares.voters > 0 }) {
		return influences{}, nil
	}
	// A score times the inverse of the Hessian is how far those votes have moved the unknowns.
	moves := sums.scores
	_, err := parallel.Map(ctx, len(moves), func(ctx context.Context, cluster int) (struct{}, error) {
		if ctx.Err() == nil {
			hessian.Solve(moves[cluster])
		}
		return struct{}{}, ctx.Err()
	})
	if err != nil {
		return influences{}, err
	}

	all := influences{models: make(map[ID]*influence, len(p.models)), terms: map[ID]termInfluences{}}
	points := make([]float64, len(moves))
	ofTerm := func(t term, groupIndex int) *influence {
		if t.unknown == none {
			return nil
		}
		for cluster, move := range moves {
			points[cluster] = PointsPerLogit * move[t.unknown]
		}
		return sums.influence(len(p.models)+groupIndex, p.groups[groupIndex].battles, points)
	}
	for k, g := range p.groups {
		all.terms[g.label] = termInfluences{ofTerm(g.seat, k), ofTerm(g.length, k)}
		origins := p.basisMoves(g, moves)
		for _, i := range g.members {
			m := p.models[i]
			for cluster, move := range moves {
				points[cluster] = PointsPerLogit * (at(move, m.unknown) - origins[cluster])
			}
			all.models[m.id] = sums.influence(int(i), m.record.Battles(), points)
		}
	}
	return all, nil
}

// basisMoves returns how far each cluster has moved the mean that a group's errors are measured from.
func (p *problem) basisMoves(g group, moves [][]float64) []float64 {
	basis, means := p.basis(g), make([]float64, len(moves))
	for cluster, move := range moves {
		for _, i := range basis {
			means[cluster] += at(move, p.models[i].unknown) / float64(len(basis))
		}
	}
	return means
}
