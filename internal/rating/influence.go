package rating

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// influences holds the influence of the voters on each figure of a board. It never changes.
type influences struct {
	models map[ID]*influence
	// terms is by the label of a group.
	terms map[ID]termInfluences
}

type termInfluences struct{ seat, length *influence }

// influence is how the voters have moved one figure. Its error is the spread of those moves: a cluster-robust
// sandwich with a jackknife's correction and Student's t.
type influence struct {
	Support
	// moves holds, in points, how far the figure would move without each cluster.
	moves []float32
	// uncorrected is the sum of the squared moves before the jackknife's correction.
	uncorrected float64
	// unattributedShare is the share of the battles that no move accounts for.
	unattributedShare float64
	// student is the factor on a variance that makes a normal interval as wide as Student's.
	student float64
	// designEffect is the factor on the variance if each voter only ever repeated one opinion.
	designEffect float64
}

// influence takes how far each cluster has moved a figure of so many battles, in points.
func (s *voterSums) influence(figure, battles int, points []float64) *influence {
	shares := s.figures[figure]
	battles = max(battles, shares.attributed)
	total := float64(battles)
	in := &influence{
		Support: Support{NumVoters: shares.voters, NumUnattributed: battles - shares.attributed},
		moves:   make([]float32, len(points)), student: 1, designEffect: 1,
	}
	in.unattributedShare = float64(in.NumUnattributed) / total
	for cluster, move := range points {
		in.uncorrected += move * move
		// The fit has bent toward a cluster by its share, which hides that much of its disagreement. The share of
		// a single battle is left alone, as the independent error leaves it.
		if own := float64(s.battles[cluster][figure]); own > 1 && own < total {
			move *= (total - 1) / (total - own)
		}
		in.moves[cluster] = float32(move)
	}
	if in.NumVoters == 0 || in.SingleVoter() {
		return in
	}
	in.designEffect = (shares.squares + float64(in.NumUnattributed)) / total
	effectiveVoters := min(total/in.designEffect, maxClusters)
	t := distuv.StudentsT{Sigma: 1, Nu: max(effectiveVoters-1, 1)}.Quantile(0.975)
	in.student = t * t / (z95 * z95)
	return in
}

// ceiling returns the most variance that the corrections for few voters may lead to. They cannot know that a
// vote is bounded, and would give a newcomer's first two battles an interval of thousands of points.
func (in *influence) ceiling(fisher float64) float64 {
	return max(in.designEffect*fisher*fisher, in.uncorrected)
}

// standardError returns the error that allows for voters, given the figure's two errors that do not.
func (in *influence) standardError(independent, fisher float64) float64 {
	variance := in.unattributedShare * independent * independent
	for _, move := range in.moves {
		variance += float64(move) * float64(move)
	}
	return max(independent, math.Sqrt(min(in.student*variance, in.ceiling(fisher))))
}

// differenceError is standardError for the first row less the second, whose influences must be of one fit.
// What depends on the number of voters is a mean of the two rows, weighted by how much each adds to the error.
func differenceError(x, y *Rating, independent, fisher float64) float64 {
	a, b := x.influence, y.influence
	var moved float32
	for cluster, move := range a.moves {
		apart := move - b.moves[cluster]
		moved += apart * apart
	}
	unattributedShare := weighted(a.unattributedShare, x.IndependentError, b.unattributedShare, y.IndependentError)
	student := weighted(a.student, x.StandardError, b.student, y.StandardError)
	variance := student * (float64(moved) + unattributedShare*independent*independent)
	ceiling := fisher * fisher * (a.ceiling(x.Fisher) + b.ceiling(y.Fisher)) / (x.Fisher*x.Fisher + y.Fisher*y.Fisher)
	return max(independent, math.Sqrt(min(variance, ceiling)))
}

// weighted returns the mean of two values, each weighted by the square of an error.
func weighted(a, aError, b, bError float64) float64 {
	return (a*aError*aError + b*bError*bError) / (aError*aError + bError*bError)
}
