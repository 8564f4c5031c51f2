package rating

import (
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
)

// Share is a proportion with its 95% interval.
type Share struct {
	Value float64 `json:"value"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

// ShareTally adds up observations that come in clusters, such as those of one voter. The zero value is empty.
type ShareTally struct {
	clusters map[string]shareSums
	// loose holds the observations of no cluster, and looseSquares the sum of their squares.
	loose        shareSums
	looseSquares float64
}

type shareSums struct{ count, sum float64 }

// Add counts one observation. One with an empty cluster is taken as independent.
func (t *ShareTally) Add(cluster string, value float64) {
	if cluster == "" {
		t.loose = shareSums{t.loose.count + 1, t.loose.sum + value}
		t.looseSquares += value * value
		return
	}
	t.AddMany(cluster, 1, value)
}

// AddMany counts observations of one cluster by their number and their sum.
func (t *ShareTally) AddMany(cluster string, count int, sum float64) {
	if t.clusters == nil {
		t.clusters = map[string]shareSums{}
	}
	sums := t.clusters[cluster]
	t.clusters[cluster] = shareSums{sums.count + float64(count), sums.sum + sum}
}

// Mean returns the mean of the observations and its standard error, which is a jackknife's over the clusters.
func (t *ShareTally) Mean() (mean, standardError float64) {
	all := t.total()
	if all.count == 0 {
		return 0, 0
	}
	mean = all.sum / all.count
	variance := max(0, t.looseSquares-2*mean*t.loose.sum+t.loose.count*mean*mean) / (all.count * all.count)
	for _, own := range t.sortedClusters() {
		if own.count < all.count {
			move := (own.sum - own.count*mean) / (all.count - own.count)
			variance += move * move
		}
	}
	return mean, math.Sqrt(variance)
}

// Share returns the mean of observations from 0 to 1. Its interval is Wilson's, for as many independent observations
// as the clusters are worth. That of a single cluster describes this cluster alone.
func (t *ShareTally) Share() Share {
	mean, worth := t.Worth()
	if worth == 0 {
		return Share{High: 1}
	}
	return Wilson(mean, worth)
}

// Size returns the number of observations, and of the clusters that have a name.
func (t *ShareTally) Size() (observations, clusters int) {
	count := t.loose.count
	for _, own := range t.clusters {
		count += own.count
	}
	return int(count), len(t.clusters)
}

// Worth returns the mean of observations from 0 to 1, and as how many independent ones they count.
func (t *ShareTally) Worth() (mean, observations float64) {
	count := t.total().count
	if count == 0 {
		return 0, 0
	}
	mean, standardError := t.Mean()
	squares := t.loose.count
	for _, own := range t.clusters {
		squares += own.count * own.count
	}
	// The clusters are worth this much if each only ever repeats itself, and the observations if none does.
	least, worth := count*count/squares, count
	switch spread := mean * (1 - mean); {
	case least == 1:
	case spread == 0:
		worth = least
	case standardError > 0:
		student := distuv.StudentsT{Sigma: 1, Nu: max(least-1, 1)}.Quantile(0.975) / z95
		worth = min(count, spread/(student*student*standardError*standardError))
	}
	return mean, worth
}

// Wilson returns the interval of a share of so many independent observations. It keeps its width at 0 and 1.
func Wilson(mean, observations float64) Share {
	pull := z95 * z95 / observations
	middle := (mean + pull/2) / (1 + pull)
	margin := math.Sqrt(pull*mean*(1-mean)+pull*pull/4) / (1 + pull)
	// Rounding must not put the share outside its interval.
	return Share{Value: mean, Low: max(0, min(mean, middle-margin)), High: min(1, max(mean, middle+margin))}
}

func (t *ShareTally) total() shareSums {
	all := t.loose
	for _, own := range t.sortedClusters() {
		all = shareSums{all.count + own.count, all.sum + own.sum}
	}
	return all
}

// sortedClusters fixes the order of sums, so that the same observations give the same bits.
func (t *ShareTally) sortedClusters() []shareSums {
	sorted := make([]shareSums, 0, len(t.clusters))
	for _, name := range slices.Sorted(maps.Keys(t.clusters)) {
		sorted = append(sorted, t.clusters[name])
	}
	return sorted
}
