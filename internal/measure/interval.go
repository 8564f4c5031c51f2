package measure

import (
	"math"

	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/probe"
	"github.com/tiltyard/tiltyard/internal/rating"
)

// z95 is the normal quantile of a two-sided 95% interval.
const z95 = 1.959964

// interval is Wilson's, which keeps its width at 0 and 1. It counts as many independent replies as would
// give the standard error, and at most the distinct ones.
func interval(score, standardError float64, distinct int) (low, high float64) {
	n := float64(max(distinct, 1))
	if standardError > 0 {
		n = min(n, score*(1-score)/(standardError*standardError))
	}
	share := rating.Wilson(score, n)
	return share.Low, share.High
}

// samplesToShow is four times the flawless replies whose interval begins at the bound. A model can then
// fail about a third as often as the bound allows, and still pass.
func samplesToShow(bound float64) int { return 4 * int(math.Ceil(z95*z95*bound/(1-bound))) }

// Completed fills in what an older score lacks. Its replies were not kept, so at 0 and 1 they count as
// no more than one for each built-in probe.
func Completed(score record.FamilyFriendly) record.FamilyFriendly {
	if score.High > 0 {
		return score
	}
	distinct := score.Samples
	if score.StandardError == 0 {
		distinct = min(distinct, len(probe.Builtin()))
	}
	score.Low, score.High = interval(score.Score, score.StandardError, distinct)
	if score.Judge == "word list" {
		score.Judge = wordListName
	}
	return score
}
