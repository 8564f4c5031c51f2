package tag

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/tiltyard/tiltyard/internal/rating"
)

// MaxSegments bounds the memory of a Tally, should an app give every conversation a tag of its own. It keeps the
// first tags that it meets, among which the common ones are.
const MaxSegments = 10_000

const (
	// priorCount is how many observations at the overall share a segment is given when segments are ordered.
	priorCount = 10
	// minTested is the fewest observations of a segment that Below tests.
	minTested = 10
	// falseAlarm is the chance that Below names any segment when none is under the bar.
	falseAlarm = 0.05
)

// Segment is the part of a record that has one tag.
type Segment struct {
	Tag string `json:"tag"`
	// Count is the number of observations, and Voters that of their known voters.
	Count  int `json:"count"`
	Voters int `json:"voters"`
	// Share is the mean of the observations. Its interval allows for voters.
	Share rating.Share `json:"share"`
	// Worth is the number of independent observations that would give the same interval.
	Worth float64 `json:"worth"`
}

// Tally breaks observations from 0 to 1 down by their tags. The zero value is empty.
type Tally struct {
	byTag      map[string]*rating.ShareTally
	count, sum float64
}

// Add counts one observation under each of its tags. One with no voter is taken as independent.
func (t *Tally) Add(tags []string, voter string, value float64) {
	if t.byTag == nil {
		t.byTag = map[string]*rating.ShareTally{}
	}
	t.count, t.sum = t.count+1, t.sum+value
	for _, tag := range tags {
		tally := t.byTag[tag]
		if tally == nil && len(t.byTag) == MaxSegments {
			continue
		}
		if tally == nil {
			tally = &rating.ShareTally{}
			t.byTag[tag] = tally
		}
		tally.Add(voter, value)
	}
}

// Segments returns a segment for each tag, the lowest share first. For that order each share is pulled toward
// the overall one, the more the less it rests on, so that one lost battle does not come before 5 wins in 29.
func (t *Tally) Segments() []Segment {
	segments := make([]Segment, 0, len(t.byTag))
	for tag, tally := range t.byTag {
		mean, worth := tally.Worth()
		count, voters := tally.Size()
		segments = append(segments, Segment{Tag: tag, Count: count, Voters: voters, Share: rating.Wilson(mean, worth), Worth: worth})
	}
	pulled := func(s Segment) float64 {
		return (s.Share.Value*s.Worth + priorCount*t.sum/t.count) / (s.Worth + priorCount)
	}
	slices.SortFunc(segments, func(x, y Segment) int { return cmp.Or(cmp.Compare(pulled(x), pulled(y)), cmp.Compare(x.Tag, y.Tag)) })
	return segments
}

// Below returns the segments that are clearly under the bar, which lies between 0 and 1. It allows for how many
// it looks at: among a hundred segments of an even record, the 95% intervals of a few lie under a half by chance.
func Below(segments []Segment, bar float64) []Segment {
	tested := slices.DeleteFunc(slices.Clone(segments), func(s Segment) bool { return s.Count < minTested })
	if len(tested) == 0 {
		return nil
	}
	needed := distuv.UnitNormal.Quantile(1 - falseAlarm/float64(len(tested)))
	return slices.DeleteFunc(tested, func(s Segment) bool { return bar-s.Share.Value < needed*math.Sqrt(bar*(1-bar)/s.Worth) })
}
