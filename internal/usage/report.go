package usage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"entgo.io/ent/dialect/sql"

	"github.com/tiltyard/tiltyard/ent/dailyusage"
	"github.com/tiltyard/tiltyard/ent/predicate"
	"github.com/tiltyard/tiltyard/internal/auth"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/lookup"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

const (
	defaultDays = 30
	maxDays     = 366
)

// Dimension is something to break usage down by.
type Dimension string

// The dimensions.
const (
	ByDay        Dimension = "DAY"
	BySubmission Dimension = "SUBMISSION"
	ByDeveloper  Dimension = "DEVELOPER"
)

var columns = map[Dimension]string{ByDay: dailyusage.FieldDay, BySubmission: dailyusage.FieldSubmissionID, ByDeveloper: dailyusage.FieldDeveloperID}

// Filter narrows a report. From and To are days, Submission is a name as lookup takes it, and Developer a uid.
type Filter struct{ From, To, Submission, Developer *string }

// Report is a page of rows, with the number and the sum of all.
type Report struct {
	Rows  []*Row
	Count int
	Total Amount
}

// group is a row as the database returns it.
type group struct {
	Day          string `json:"day"`
	SubmissionID string `json:"submission_id"`
	DeveloperID  string `json:"developer_id"`
	Amount
}

// Report breaks usage down for an admin: the newest day first, and within it the most engine seconds.
func (s *Service) Report(ctx context.Context, by []Dimension, filter Filter, offset, limit int) (*Report, error) {
	if err := viewer.Require(ctx); err != nil {
		return nil, err
	}
	where, err := s.matching(ctx, filter)
	if err != nil {
		return nil, err
	}
	if err := s.Flush(ctx); err != nil {
		return nil, err
	}
	groups, err := s.sum(ctx, by, where)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(groups, func(a, b group) int {
		return cmp.Or(cmp.Compare(b.Day, a.Day), cmp.Compare(b.EngineSeconds, a.EngineSeconds),
			cmp.Compare(a.SubmissionID, b.SubmissionID), cmp.Compare(a.DeveloperID, b.DeveloperID))
	})
	report := &Report{Count: len(groups)}
	for _, g := range groups {
		report.Total = report.Total.plus(g.Amount)
	}
	report.Rows = s.rows(groups[min(offset, len(groups)):min(offset+limit, len(groups))])
	return report, nil
}

func (s *Service) matching(ctx context.Context, filter Filter) ([]predicate.DailyUsage, error) {
	to, toErr := parseDay("where.to", filter.To, time.Now().UTC().Truncate(24*time.Hour))
	from, fromErr := parseDay("where.from", filter.From, to.AddDate(0, 0, 1-defaultDays))
	if err := errors.Join(fromErr, toErr); err != nil {
		return nil, err
	}
	first, last := from.Format(time.DateOnly), to.Format(time.DateOnly)
	if from.After(to) || !from.AddDate(0, 0, maxDays).After(to) {
		return nil, fault.New(fault.OutOfRange, "The days run from %s to %s.", first, last).WithHint("Ask for 1 to %d days.", maxDays).At("where.from")
	}
	where := []predicate.DailyUsage{dailyusage.DayGTE(first), dailyusage.DayLTE(last)}
	if filter.Submission != nil {
		sub, err := lookup.Submission(ctx, s.db.Read, *filter.Submission)
		if err != nil {
			return nil, fault.At(err, "where.submission")
		}
		where = append(where, dailyusage.SubmissionID(sub.ID))
	}
	if filter.Developer != nil {
		account, err := auth.FindDeveloper(ctx, s.db.Read, *filter.Developer)
		if err != nil {
			return nil, fault.At(err, "where.developer")
		}
		where = append(where, dailyusage.DeveloperID(account.ID))
	}
	return where, nil
}

func parseDay(field string, given *string, byDefault time.Time) (time.Time, error) {
	if given == nil {
		return byDefault, nil
	}
	day, err := time.Parse(time.DateOnly, *given)
	if err != nil {
		return byDefault, fault.New(fault.InvalidInput, "%.40q is no day.", *given).WithHint("Write it as YYYY-MM-DD.").At(field)
	}
	return day, nil
}

func (s *Service) sum(ctx context.Context, by []Dimension, where []predicate.DailyUsage) ([]group, error) {
	var keys []string
	for _, dimension := range by {
		column, known := columns[dimension]
		if !known {
			return nil, fault.New(fault.InvalidInput, "%.40q is no dimension.", dimension).WithHint("Use DAY, SUBMISSION or DEVELOPER.").At("by")
		}
		if !slices.Contains(keys, column) {
			keys = append(keys, column)
		}
	}
	var groups []group
	err := s.db.Read.DailyUsage.Query().Where(where...).Modify(func(q *sql.Selector) {
		q.Select(keys...).GroupBy(keys...)
		// PostgreSQL sums whole numbers as decimals. Without a key, no rows still give one sum, which is null.
		for _, column := range []string{dailyusage.FieldReplies, dailyusage.FieldInputTokens, dailyusage.FieldOutputTokens} {
			q.AppendSelectExprAs(sql.Raw("CAST(COALESCE(SUM("+column+"), 0) AS BIGINT)"), column)
		}
		q.AppendSelectExprAs(sql.Raw("COALESCE(SUM("+dailyusage.FieldEngineSeconds+"), 0)"), dailyusage.FieldEngineSeconds)
	}).Scan(ctx, &groups)
	if err != nil {
		return nil, fmt.Errorf("add usage up: %w", err)
	}
	return groups, nil
}
