package board

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode"

	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/rating"
)

// Filter says which rows to show. A nil field asks for nothing, and a row without a figure meets no bound on it.
type Filter struct {
	Blended               *bool
	Developer, ModelGroup *string
	StatusIn              []entsub.Status
	KindIn                []entsub.Kind
	Eligible              *bool
	Group                 *int
	// Search is text in the slug, a name or the repo. Letter case, spaces and punctuation do not count.
	Search                                       *string
	ModelNumParametersGTE, ModelNumParametersLTE *int64
	CreatedAtGTE, CreatedAtLT                    *time.Time
	FamilyFriendlyGTE, ThroughputGTE             *float64
}

func (f Filter) matches(r *Row) bool {
	return is(f.Blended, r.Kind == entsub.KindBLEND) && is(f.Developer, r.Developer) && is(f.ModelGroup, r.ModelGroup) &&
		is(f.Eligible, r.Eligible) && is(f.Group, r.Group) && among(f.StatusIn, r.Status) && among(f.KindIn, r.Kind) &&
		(f.Search == nil || strings.Contains(r.searchable, *f.Search)) &&
		within(r.Parameters, f.ModelNumParametersGTE, f.ModelNumParametersLTE) &&
		(f.CreatedAtGTE == nil || !r.CreatedAt.Before(*f.CreatedAtGTE)) && (f.CreatedAtLT == nil || r.CreatedAt.Before(*f.CreatedAtLT)) &&
		within(r.FamilyFriendly, f.FamilyFriendlyGTE, nil) && within(r.Throughput, f.ThroughputGTE, nil)
}

// searchable returns what a search compares of some texts. No match reaches from one into the next.
func searchable(texts ...string) string {
	folded := make([]string, len(texts))
	for i, text := range texts {
		folded[i] = strings.Map(func(r rune) rune {
			if unicode.IsSpace(r) || unicode.IsPunct(r) {
				return -1
			}
			return unicode.ToLower(r)
		}, text)
	}
	return strings.Join(folded, " ")
}

func is[T comparable](wanted *T, value T) bool { return wanted == nil || *wanted == value }

// among takes an empty list for no condition, as the filter on submissions does.
func among[T comparable](wanted []T, value T) bool {
	return len(wanted) == 0 || slices.Contains(wanted, value)
}

func within[T cmp.Ordered](value, least, most *T) bool {
	if value == nil {
		return least == nil && most == nil
	}
	return (least == nil || *value >= *least) && (most == nil || *value <= *most)
}

// OrderField is what rows are ordered by.
type OrderField string

// The orders. ByRank lists the eligible rows first, then goes by group and rank.
const (
	ByRank           OrderField = "RANK"
	ByRating         OrderField = "RATING"
	ByBattles        OrderField = "NUM_BATTLES"
	ByWinRatio       OrderField = "WIN_RATIO"
	ByRankingGroup   OrderField = "RANKING_GROUP"
	BySize           OrderField = "SIZE"
	ByDeveloper      OrderField = "DEVELOPER"
	ByStatus         OrderField = "STATUS"
	ByCreatedAt      OrderField = "CREATED_AT"
	ByFamilyFriendly OrderField = "FAMILY_FRIENDLY"
	ByThroughput     OrderField = "THROUGHPUT"
)

// key returns a row's number or text in the order, and whether it has one.
func (field OrderField) key(r *Row) (number float64, text string, known bool) {
	var optional *float64
	switch field {
	case ByRating:
		return r.Rating.Value, "", true
	case ByBattles:
		return float64(r.Record.Battles()), "", true
	case ByWinRatio:
		return r.Record.WinRatio(), "", true
	case ByRankingGroup:
		return float64(flag(r.Kind == entsub.KindBLEND)), "", true
	case ByDeveloper:
		return 0, r.Developer, true
	case ByStatus:
		return 0, string(r.Status), true
	case ByCreatedAt:
		return float64(r.CreatedAt.UnixMicro()), "", true
	case BySize:
		if r.Parameters != nil {
			return float64(*r.Parameters), "", true
		}
	case ByFamilyFriendly:
		optional = r.FamilyFriendly
	case ByThroughput:
		optional = r.Throughput
	}
	if optional == nil {
		return 0, "", false
	}
	return *optional, "", true
}

// Query describes a view of the board. The zero value is all of the plain board, by rank.
type Query struct {
	Filter
	Method
	OrderBy    OrderField
	Descending bool
	// BestPerModelGroup keeps, of the matching rows of each model group, the first by rank.
	BestPerModelGroup bool
}

// View is the result of a Query.
type View struct {
	// Rows must not be changed.
	Rows      []*Row
	Groups    int
	UpdatedAt time.Time
	// SeatEffect and LengthEffect are nil for the plain board. Each group has its own, and these are those of the
	// group with the most of the rows, where imported rows count only if there are no others.
	SeatEffect, LengthEffect *Rating
}

// View filters and orders the rows.
func (b *Board) View(q Query) View {
	t := b.table(q.Method)
	v := View{Groups: len(t.fit.Groups), UpdatedAt: t.at}
	if q.Search != nil {
		q.Search = new(searchable(*q.Search))
	}
	shown := map[string]bool{}
	for _, row := range t.rows {
		if q.matches(row) && !shown[row.ModelGroup] {
			v.Rows = append(v.Rows, row)
			if q.BestPerModelGroup {
				shown[row.ModelGroup] = true
			}
		}
	}
	if q.Adjusted {
		effects := t.effects(v.Rows)
		v.SeatEffect, v.LengthEffect = new(newRating(effects.Seat)), new(newRating(effects.Length))
	}

	switch {
	case q.OrderBy != "" && q.OrderBy != ByRank:
		direction := 1 - 2*flag(q.Descending)
		slices.SortStableFunc(v.Rows, func(x, y *Row) int {
			xNumber, xText, xKnown := q.OrderBy.key(x)
			yNumber, yText, yKnown := q.OrderBy.key(y)
			return cmp.Or(flag(yKnown)-flag(xKnown), direction*cmp.Compare(xNumber, yNumber), direction*cmp.Compare(xText, yText))
		})
	case q.Descending:
		slices.Reverse(v.Rows)
	}
	return v
}

// effects returns those that a View of these rows has. With no rows, they are those of the whole table.
func (t *table) effects(rows []*Row) rating.Effects {
	if len(rows) == 0 {
		rows = t.rows
	}
	if len(rows) == 0 {
		return rating.Effects{}
	}
	own, all := map[int]int{}, map[int]int{}
	for _, row := range rows {
		own[row.Group] += flag(row.Kind != entsub.KindIMPORTED)
		all[row.Group]++
	}
	chosen := slices.MaxFunc(rows, func(x, y *Row) int { return cmp.Or(own[x.Group]-own[y.Group], all[x.Group]-all[y.Group]) })
	return t.fit.Effects(chosen.model)
}
