package training

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/backbonestate"
	"github.com/tiltyard/tiltyard/ent/battletext"
	"github.com/tiltyard/tiltyard/ent/comparison"
	"github.com/tiltyard/tiltyard/ent/id"
	"github.com/tiltyard/tiltyard/ent/replytext"
	"github.com/tiltyard/tiltyard/ent/voter"
	"github.com/tiltyard/tiltyard/internal/fleet"
	"github.com/tiltyard/tiltyard/internal/preference"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/store"
)

// stateTable is a preference.Cache in the database, for one corpus and one backbone. Each state belongs to the row
// that holds its text, and goes when that does.
type stateTable struct {
	db      *store.DB
	write   fleet.WriteFunc
	holders map[preference.Key]holder
}

// A holder is the row that has a reply's text, or none for an upload's, and the voter whose text it is.
type holder struct{ id, voterID string }

func newStateTable(db *store.DB, write fleet.WriteFunc, c *corpus, b preference.Backbone) *stateTable {
	t := &stateTable{db: db, write: write, holders: map[preference.Key]holder{}}
	for i, p := range c.pairs {
		o := c.origins[i]
		t.holders[preference.StateKey(b, p.Conversation, p.Chosen)] = holder{o.chosen.Source, o.voterID}
		t.holders[preference.StateKey(b, p.RejectedContext(), p.Rejected)] = holder{o.rejected.Source, o.voterID}
	}
	return t
}

func stateID(key preference.Key) string { return hex.EncodeToString(key[:]) }

// Get implements preference.Cache.
func (t *stateTable) Get(ctx context.Context, keys []preference.Key) (map[preference.Key][]float32, error) {
	ids := make([]string, len(keys))
	for i, key := range keys {
		ids[i] = stateID(key)
	}
	rows, err := t.db.Read.BackboneState.Query().Where(backbonestate.IDIn(ids...)).All(ctx)
	if err != nil {
		return nil, err
	}
	found := map[preference.Key][]float32{}
	for _, row := range rows {
		state := make([]float32, len(row.State)/4)
		if _, err := binary.Decode(row.State, binary.LittleEndian, state); err != nil {
			return nil, err
		}
		found[keys[slices.Index(ids, row.ID)]] = state
	}
	return found, nil
}

// Put implements preference.Cache. It leaves out the states whose text has been deleted since it was read.
func (t *stateTable) Put(ctx context.Context, states map[preference.Key][]float32) error {
	return t.write(ctx, func(ctx context.Context, tx *store.Tx) error {
		for key, state := range states {
			encoded, _ := binary.Append(nil, binary.LittleEndian, state) // Floats always encode.
			create := tx.BackboneState.Create().SetID(stateID(key)).SetState(encoded)
			kept, err := t.holders[key].attach(ctx, tx, create)
			if err != nil {
				return err
			}
			if !kept {
				continue
			}
			if err := create.OnConflictColumns(backbonestate.FieldID).Ignore().Exec(ctx); err != nil {
				return err
			}
		}
		return nil
	})
}

// attach ties a new state to the holder, and reports whether that still has the text.
func (h holder) attach(ctx context.Context, tx *store.Tx, create *ent.BackboneStateCreate) (bool, error) {
	switch id.Prefix(h.id) {
	case "rpl":
		create.SetReplyTextID(h.id)
		return tx.ReplyText.Query().Where(replytext.ID(h.id)).Exist(ctx)
	case "btl":
		create.SetBattleTextID(h.id)
		return tx.BattleText.Query().Where(battletext.ID(h.id)).Exist(ctx)
	case "cmp":
		create.SetComparisonID(h.id)
		return tx.Comparison.Query().Where(comparison.ID(h.id)).Exist(ctx)
	}
	create.SetUploadedAt(time.Now()).SetVoterID(h.voterID)
	erased, err := tx.Voter.Query().Where(voter.ID(h.voterID), voter.ErasedAtNotNil()).Exist(ctx)
	return !erased, err
}

func (s *Service) deleteOldStates(ctx context.Context) error {
	for s.config.KeepText > 0 {
		ids, err := s.db.Read.BackboneState.Query().Where(backbonestate.UploadedAtLT(time.Now().Add(-s.config.KeepText))).Limit(rowsPerStatement).IDs(ctx)
		if err != nil {
			return fmt.Errorf("find old states: %w", err)
		}
		if len(ids) == 0 {
			break
		}
		_, err = store.Transact(ctx, s.db, func(ctx context.Context, tx *store.Tx) (int, error) {
			return tx.BackboneState.Delete().Where(backbonestate.IDIn(ids...)).Exec(ctx)
		})
		if err != nil {
			return fmt.Errorf("delete old states: %w", err)
		}
	}
	return nil
}

// states returns what gives the corpus's states under a backbone's artifact, or nil for nil. The engine reads only what
// the table lacks, and takes turns with live chat.
func (t *turn) states(c *corpus, a *ent.Artifact) preference.StateFunc {
	if a == nil {
		return nil
	}
	b, read := fleet.BackboneOf(a), t.fleet.States(a)
	return preference.Cached(b, newStateTable(t.db, t.Write, c, b), func(ctx context.Context, c prompt.Conversation, replies []string) (states [][]float32, err error) {
		err = t.share.Do(ctx, func(ctx context.Context) (err error) {
			states, err = read(ctx, c, replies)
			return err
		})
		t.repliesRead += len(replies)
		return states, err
	})
}
