// Package board turns the stored counts of votes into the leaderboard. The tables are the truth: every
// process fits a Board of its own from them, and fits it again when it hears of a change.
package board

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/rating"
)

// Config holds the rules of the board. All processes of an installation need the same.
type Config struct {
	// MinBattles makes a submission eligible and settled. Too few, and chance decides ranks and the bar.
	MinBattles int
	// OutputTokens, unless zero, is the maxOutputTokens that an eligible submission has.
	OutputTokens int
	// Prior is the number of virtual ties for each submission. It must be above zero.
	Prior float64
	// PinSlug, unless empty, names the submission whose rating is held at PinValue.
	PinSlug  string
	PinValue float64
	// Bar, if set, is the rating under which a submission is weak, in place of a percentile of the pool.
	Bar *float64

	// Interval is the least pause between two fits that nobody waits for.
	Interval time.Duration
	// FullFitUpTo is the most rated submissions that every fit covers. Beyond it the retired are held
	// fixed between full refits. A fit's time grows with up to the cube of this.
	FullFitUpTo int
	// RefitEvery is the pause between full refits.
	RefitEvery time.Duration
	// SnapshotEvery is the longest that the history of a submission which battles goes without a point.
	SnapshotEvery time.Duration
	// MaxEntries is the size of a full refit, as in rating.Options, that an import may not lead past. Zero means
	// rating.DefaultMaxEntries.
	MaxEntries int
}

func (c Config) maxEntries() int { return cmp.Or(c.MaxEntries, rating.DefaultMaxEntries) }

// Rating is a strength with its error, in points.
type Rating struct {
	Value, StandardError float64
	rating.Support
}

func newRating(e rating.Estimate) Rating { return Rating{e.Value, e.StandardError, e.Support} }

// SnapshotRating returns the rating at a point of a submission's history.
func SnapshotRating(s *ent.RatingSnapshot) Rating {
	return Rating{s.Value, s.StandardError, storedSupport(s.NumVoters, s.NumUnattributed, s.Battles)}
}

// Low returns the lower end of the 95% interval.
func (r Rating) Low() float64 { return r.Value - rating.Margin(r.StandardError) }

// High returns the upper end of the 95% interval.
func (r Rating) High() float64 { return r.Value + rating.Margin(r.StandardError) }

// Row is a rated submission.
type Row struct {
	*Entry
	Rating Rating
	Record rating.Record
	// Rank, BestRank and WorstRank count the eligible rows for an eligible one, and all rows for any other.
	Rank, BestRank, WorstRank int
	// Group counts from 1 for the largest.
	Group    int
	Eligible bool

	model            rating.ID
	independentError float64
}

// Board is the ratings at one moment. It never changes, so any goroutine may use it.
type Board struct {
	config          Config
	roster          *roster
	plain, adjusted *table
	// bars holds the retirement bar of each group that has one.
	bars map[int]float64

	// The ledger stood at version and generation when the fit began.
	version, generation int64
	// fitted lists the submissions that were not held fixed, and unrated those whose stored rating has lost all its votes.
	fitted, unrated []string
	// quick is set when a fit is so small that a reader may as well wait for the next.
	quick bool
}

// table is one fit, ranked.
type table struct {
	at   time.Time
	fit  *rating.Board
	rows []*Row // in the order of ByRank
	byID map[string]*Row
	// independent returns the table with the errors of independent votes, which it ranks when first asked.
	independent func() *table
}

// newTable takes the id of each of the fit's models.
func newTable(fit *rating.Board, ids []string, roster *roster, config Config) *table {
	t := &table{at: time.Now(), fit: fit, byID: make(map[string]*Row, len(fit.Ratings))}
	t.independent = sync.OnceValue(func() *table {
		independent := newTable(fit.Independent(), ids, roster, config)
		independent.at = t.at
		return independent
	})
	var all, eligible []rating.ID
	groups := map[rating.ID][]*Row{}
	for _, r := range fit.Ratings {
		entry := roster.byID[ids[r.Model]]
		if entry == nil {
			continue
		}
		row := &Row{Entry: entry, Rating: newRating(r.Estimate), Record: r.Record, model: r.Model, independentError: r.IndependentError}
		row.Eligible = config.ineligible(entry.Kind, entry.Status, r.Battles(), entry.otherLength) == ""
		all = append(all, r.Model)
		if row.Eligible {
			eligible = append(eligible, r.Model)
		}
		t.rows = append(t.rows, row)
		t.byID[entry.ID] = row
		groups[r.Group] = append(groups[r.Group], row)
	}
	numberGroups(groups)

	amongAll, amongEligible := fit.Ranks(all), fit.Ranks(eligible)
	for _, row := range t.rows {
		rank, ok := amongEligible[row.model]
		if !ok {
			rank = amongAll[row.model]
		}
		row.Rank, row.BestRank, row.WorstRank = rank.Place, rank.Best, rank.Worst
	}
	slices.SortFunc(t.rows, func(x, y *Row) int {
		return cmp.Or(flag(y.Eligible)-flag(x.Eligible), x.Group-y.Group, x.Rank-y.Rank, cmp.Compare(x.ID, y.ID))
	})
	return t
}

// numberGroups breaks ties by the oldest member, since the fit's own labels differ between processes.
func numberGroups(groups map[rating.ID][]*Row) {
	var sorted [][]*Row
	for _, rows := range groups {
		slices.SortFunc(rows, func(x, y *Row) int { return cmp.Compare(x.ID, y.ID) })
		sorted = append(sorted, rows)
	}
	slices.SortFunc(sorted, func(x, y []*Row) int { return cmp.Or(len(y)-len(x), cmp.Compare(x[0].ID, y[0].ID)) })
	for i, rows := range sorted {
		for _, row := range rows {
			row.Group = i + 1
		}
	}
}

func flag(b bool) int {
	if b {
		return 1
	}
	return 0
}

// Method says how ratings are worked out. The zero value is the plain board, with errors that allow for voters.
type Method struct {
	// Adjusted takes out the effects of seat and reply length.
	Adjusted bool
	// Independent gives the errors of independent votes.
	Independent bool
}

func (b *Board) table(m Method) *table {
	t := b.plain
	if m.Adjusted {
		t = b.adjusted
	}
	if m.Independent {
		return t.independent()
	}
	return t
}

// Row returns a submission's row, or nil before its first rated battle.
func (b *Board) Row(id string, adjusted bool) *Row { return b.RowBy(id, Method{Adjusted: adjusted}) }

// RowBy is Row for any method.
func (b *Board) RowBy(id string, m Method) *Row { return b.table(m).byID[id] }

// Difference returns the first submission's rating less the second's, if battles connect the two.
func (b *Board) Difference(first, second string, m Method) (rating.Difference, bool) {
	t := b.table(m)
	x, y := t.byID[first], t.byID[second]
	if x == nil || y == nil {
		return rating.Difference{}, false
	}
	return t.fit.Difference(x.model, y.model)
}

func (b *Board) findBars() {
	settled := map[int][]float64{}
	for _, id := range b.roster.live {
		if row := b.Row(id, false); row != nil && row.Record.Battles() >= b.config.MinBattles {
			settled[row.Group] = append(settled[row.Group], row.Rating.Value)
		}
	}
	b.bars = map[int]float64{}
	for group, values := range settled {
		b.bars[group], _ = rating.Bar(values)
	}
}

// Bar returns the rating under which a member of the group is weak, or nil while none of the pool in it is settled.
func (b *Board) Bar(group int) *float64 {
	if b.config.Bar != nil {
		return b.config.Bar
	}
	if bar, ok := b.bars[group]; ok {
		return &bar
	}
	return nil
}

// PoolBar returns the Bar of the group that most of the pool is in.
func (b *Board) PoolBar() *float64 {
	sizes, largest := map[int]int{}, 0
	for _, id := range b.roster.live {
		if row := b.Row(id, false); row != nil {
			sizes[row.Group]++
			if sizes[row.Group] > sizes[largest] {
				largest = row.Group
			}
		}
	}
	return b.Bar(largest)
}

// IneligibleReason says why a submission's rank is provisional. It is empty for an eligible one.
func (b *Board) IneligibleReason(sub *ent.Submission) string {
	otherLength := b.config.otherLength(sub)
	if entry := b.roster.byID[sub.ID]; entry != nil {
		otherLength = entry.otherLength
	}
	return b.config.ineligible(sub.Kind, sub.Status, sub.NumBattles, otherLength)
}

func (c Config) ineligible(kind entsub.Kind, status entsub.Status, battles int, otherLength bool) string {
	switch {
	case kind == entsub.KindIMPORTED || status == entsub.StatusFAILED:
		return "model is not deployable"
	case otherLength:
		return fmt.Sprintf("max_output_tokens!=%d", c.OutputTokens)
	case battles < c.MinBattles:
		return fmt.Sprintf("num_battles<%d", c.MinBattles)
	}
	return ""
}

func (c Config) otherLength(sub *ent.Submission) bool {
	if c.OutputTokens == 0 {
		return false
	}
	if p := sub.GenerationParams; p != nil {
		return p.MaxOutputTokens != c.OutputTokens
	}
	return slices.ContainsFunc(sub.Edges.Members, c.otherLength)
}
