package arena

import (
	"context"
	"fmt"
	"math"
	"regexp"
	"slices"
	"time"

	"entgo.io/ent/dialect/sql"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/backbonestate"
	"github.com/tiltyard/tiltyard/ent/battle"
	"github.com/tiltyard/tiltyard/ent/battletext"
	"github.com/tiltyard/tiltyard/ent/id"
	"github.com/tiltyard/tiltyard/ent/uploadedpair"
	"github.com/tiltyard/tiltyard/internal/arena/segment"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// erasedName matches the random names that erased voters get. Nobody may vote under one.
var erasedName = regexp.MustCompile(`^erased_[0-9a-z]{26}$`)

// Erased counts what an erasure has taken the text of.
type Erased struct{ Battles, Replies int }

// Erase deletes a voter's name and the text and tags of their battles and recorded chats. Only an admin may name
// another account than their own.
//
// The votes stay together under a random name. They still count as one voter's, and can be voided or restored.
func (s *Service) Erase(ctx context.Context, name string, uid *string) (Erased, error) {
	who, err := s.managedVoter(ctx, name, orEmpty(uid))
	if err != nil {
		return Erased{}, err
	}
	defer s.Segments.Forget()
	erased, err := s.erase(viewer.System(ctx), who)
	if ent.IsNotFound(err) {
		return Erased{}, nil
	}
	if err != nil {
		return Erased{}, fmt.Errorf("erase a voter: %w", err)
	}
	return erased, s.db.Scrub(ctx)
}

// erase renames the voter last, so that an erasure which is cut off can be asked for again.
func (s *Service) erase(ctx context.Context, who identity) (Erased, error) {
	ids, err := s.db.Read.Battle.Query().Where(who.battles()).IDs(ctx)
	if err != nil {
		return Erased{}, err
	}
	for some := range slices.Chunk(ids, rowsPerWrite) {
		if err := s.db.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
			if _, err := tx.Voter.Query().Where(who.row(), store.Lock).OnlyID(ctx); err != nil {
				return err
			}
			return eraseBattles(ctx, tx, some)
		}); err != nil {
			return Erased{}, err
		}
	}

	replies, err := s.eraseMostReplies(ctx, who)
	if err != nil {
		return Erased{}, err
	}

	return store.Transact(ctx, s.db, func(ctx context.Context, tx *store.Tx) (Erased, error) {
		voterID, err := tx.Voter.Query().Where(who.row(), store.Lock).OnlyID(ctx)
		if err != nil {
			return Erased{}, err
		}
		openedMeanwhile, err := tx.Battle.Query().Where(battle.VoterID(voterID), hasText).IDs(ctx)
		if err != nil {
			return Erased{}, err
		}
		if err := eraseBattles(ctx, tx, openedMeanwhile); err != nil {
			return Erased{}, err
		}
		recordedMeanwhile, err := eraseReplies(ctx, tx, voterID, math.MaxInt32)
		if err != nil {
			return Erased{}, err
		}
		if err := eraseUploads(ctx, tx, voterID); err != nil {
			return Erased{}, err
		}
		erased := Erased{Battles: len(ids) + len(openedMeanwhile), Replies: replies + recordedMeanwhile}
		return erased, tx.Voter.UpdateOneID(voterID).SetName(id.New("erased")).SetErasedAt(time.Now()).Exec(ctx)
	})
}

// eraseUploads deletes a voter's uploaded pairs, and the states of those that are gone already. Other states go with their text.
func eraseUploads(ctx context.Context, tx *store.Tx, voterID string) error {
	if _, err := tx.UploadedPair.Delete().Where(uploadedpair.VoterID(voterID)).Exec(ctx); err != nil {
		return fmt.Errorf("delete the voter's uploaded pairs: %w", err)
	}
	if _, err := tx.BackboneState.Delete().Where(backbonestate.VoterID(voterID)).Exec(ctx); err != nil {
		return fmt.Errorf("delete the states of the voter's uploaded pairs: %w", err)
	}
	return nil
}

func hasText(s *sql.Selector) {
	texts := sql.Table(battletext.Table)
	s.Where(sql.Exists(sql.Select(texts.C(battletext.FieldID)).From(texts).Where(sql.ColumnsEQ(texts.C(battletext.FieldID), s.C(battle.FieldID)))))
}

func eraseBattles(ctx context.Context, tx *store.Tx, ids []string) error {
	if _, err := tx.BattleText.Delete().Where(battletext.IDIn(ids...)).Exec(ctx); err != nil {
		return err
	}
	if err := segment.Erase(ctx, tx, ids); err != nil {
		return err
	}
	err := tx.Battle.Update().Where(battle.IDIn(ids...), battle.StatusEQ(battle.StatusOPEN)).
		SetStatus(battle.StatusSKIPPED).SetClosedAt(time.Now()).Exec(ctx)
	if err != nil {
		return err
	}
	return tx.Battle.Update().Where(battle.IDIn(ids...)).ClearIdempotencyKey().ClearIdempotencyHash().SetShareable(false).Exec(ctx)
}
