// Package segment breaks the rated battles down by their tags: a submission's record, and the board of one tag.
//
// It keeps no counts. Every figure is read from the battles, so voiding a voter, erasing one and withdrawing consent
// reach it with no step of their own, and a vote costs nothing more for its tags.
package segment

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/battle"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/arena/board"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/tag"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

const (
	// freshUpTo is the most rated battles of an arena in which every request reads the battles anew.
	freshUpTo = 5000
	// submissionsPerQuery stays well under the databases' limits on a statement's arguments.
	submissionsPerQuery = 500
)

// Service reads segments. Any goroutine may use it.
type Service struct {
	db      *store.DB
	records *cache[recordKey, []tag.Segment]
	boards  *cache[boardKey, *board.Board]
}

// In a key, the account is the one whose tags count. It is empty if all do.
type (
	recordKey struct{ account, submissionID string }
	boardKey  struct {
		account, tag string
		adjusted     bool
	}
)

// New returns a Service.
func New(db *store.DB) *Service {
	return &Service{db: db, records: newCache[recordKey, []tag.Segment](), boards: newCache[boardKey, *board.Board]()}
}

// Forget drops the results that this process has kept, for a change that must show at once.
func (s *Service) Forget() {
	s.records.clear()
	s.boards.clear()
}

// accountOf returns the account to whose tags the viewer is held, or none for an admin.
func accountOf(v viewer.Viewer) string {
	if v.IsAdmin() {
		return ""
	}
	return v.DeveloperID
}

// Filter picks segments.
type Filter struct {
	Prefix            string
	MinBattles, Limit int
}

// Of returns a submission's record by tag, weakest first. That of an unlisted one, whose battles are not rated, has
// those that otherwise would be. It is empty for a viewer without a key.
func (s *Service) Of(ctx context.Context, sub *ent.Submission, filter Filter) ([]*tag.Segment, error) {
	picked, v := []*tag.Segment{}, viewer.From(ctx)
	if v.OwnerID() == "" && !v.IsAdmin() {
		return picked, nil
	}
	all, err := store.Load(store.BatchOf[*ent.Submission](ctx), recordKey{}, sub, func(subs []*ent.Submission) ([][]tag.Segment, error) {
		return s.loadRecords(ctx, accountOf(v), subs)
	})
	if err != nil {
		return nil, fmt.Errorf("read the segments of %s: %w", sub.Slug, err)
	}
	prefix := tag.Normalize(filter.Prefix)
	for _, segment := range all {
		if len(picked) < filter.Limit && segment.Count >= filter.MinBattles && strings.HasPrefix(segment.Tag, prefix) {
			picked = append(picked, &segment)
		}
	}
	return picked, nil
}

// loadRecords reads all of a request's submissions together in a small arena. In a large one it reads only the
// first, since the others' segments may not be asked for, and reading each takes far longer than a statement does.
func (s *Service) loadRecords(ctx context.Context, account string, subs []*ent.Submission) ([][]tag.Segment, error) {
	small, err := s.isSmall(ctx)
	if err != nil {
		return nil, err
	}
	if small {
		return s.readRecords(ctx, account, subs[:min(len(subs), submissionsPerQuery)])
	}
	segments, err := s.records.get(ctx, recordKey{account, subs[0].ID}, func() ([]tag.Segment, error) {
		records, err := s.readRecords(ctx, account, subs[:1])
		if err != nil {
			return nil, err
		}
		return records[0], nil
	})
	return [][]tag.Segment{segments}, err
}

func (s *Service) isSmall(ctx context.Context) (bool, error) {
	ledger, err := board.ReadLedger(ctx, s.db.Read)
	return err == nil && ledger.Rated+ledger.Unrated[record.Unlisted] <= freshUpTo, err
}

func (s *Service) readRecords(ctx context.Context, account string, subs []*ent.Submission) ([][]tag.Segment, error) {
	tallies, byID, counts := map[string]*tag.Tally{}, map[string]*ent.Submission{}, rated()
	for _, sub := range subs {
		tallies[sub.ID], byID[sub.ID] = &tag.Tally{}, sub
		if sub.Unlisted {
			counts = ratedOrUnlisted()
		}
	}
	ids := slices.Collect(maps.Keys(tallies))
	seated := battle.And(battle.Or(battle.AIDIn(ids...), battle.BIDIn(ids...)), battle.TagsNEQ(""), counts)
	err := s.scan(ctx, account, seated, func(v vote) {
		tags := tag.Split(v.tags)
		add := func(id string, score float64) {
			switch tally := tallies[id]; {
			case tally == nil, v.unrated != "" && !byID[id].Unlisted:
			case v.opened || v.shareable && byID[id].DeveloperID == account:
				tally.Add(tags, v.VoterID, score)
			default:
				tally.Add(tag.OnlyDepth(tags), v.VoterID, score)
			}
		}
		add(v.AID, v.Score)
		add(v.BID, 1-v.Score)
	})
	if err != nil {
		return nil, err
	}
	records := make([][]tag.Segment, len(subs))
	for i, sub := range subs {
		records[i] = tallies[sub.ID].Segments()
	}
	return records, nil
}

// Board returns the ratings from the battles that have a tag and that the viewer's account opened. An admin's
// board, and that of a depth, has everyone's. It serves only for views with the same Method.Adjusted.
func (s *Service) Board(ctx context.Context, whole *board.Board, text string, adjusted bool) (*board.Board, error) {
	if err := viewer.RequireKey(ctx, viewer.Developer, viewer.Frontend); err != nil {
		return nil, err
	}
	parsed, err := tag.Parse(text)
	if err != nil {
		return nil, fault.At(err, "tag")
	}
	key := boardKey{accountOf(viewer.From(ctx)), parsed, adjusted}
	if tag.IsDepth(parsed) {
		key.account = ""
	}
	small, err := s.isSmall(ctx)
	if err != nil {
		return nil, err
	}
	if small {
		return s.fit(ctx, whole, key)
	}
	return s.boards.get(ctx, key, func() (*board.Board, error) { return s.fit(ctx, whole, key) })
}

func (s *Service) fit(ctx context.Context, whole *board.Board, key boardKey) (*board.Board, error) {
	subset := board.NewSubset()
	err := s.scan(ctx, key.account, battle.And(inIndex(key.tag), rated()), func(v vote) {
		if v.opened {
			subset.Add(v.Vote)
		}
	})
	if err != nil {
		return nil, fmt.Errorf("read the battles of a tag: %w", err)
	}
	return subset.Fit(ctx, whole, key.adjusted)
}
