package arena

import (
	"context"
	"fmt"
	"time"

	"github.com/tiltyard/tiltyard/ent/recordedreply"
	"github.com/tiltyard/tiltyard/ent/replytext"
	"github.com/tiltyard/tiltyard/internal/store"
)

// eraseReplies deletes the text and the tags of up to limit of a voter's recorded replies, and returns how many those
// were. The caller has locked the voter. Every reply has a tag, that of its depth, until it is erased.
func eraseReplies(ctx context.Context, tx *store.Tx, voterID string, limit int) (int, error) {
	ids, err := tx.RecordedReply.Query().Where(recordedreply.VoterID(voterID), recordedreply.TagsNEQ("")).Limit(limit).IDs(ctx)
	if err != nil || len(ids) == 0 {
		return 0, err
	}
	if _, err := tx.ReplyText.Delete().Where(replytext.IDIn(ids...)).Exec(ctx); err != nil {
		return 0, err
	}
	return len(ids), tx.RecordedReply.Update().Where(recordedreply.IDIn(ids...)).SetTags("").SetShareable(false).Exec(ctx)
}

func (s *Service) deleteOldReplyText(ctx context.Context, now time.Time) error {
	if s.config.KeepText == 0 {
		return nil
	}
	err := inBatches(ctx, s.db, func(ctx context.Context) ([]string, error) {
		return s.db.Read.ReplyText.Query().Where(replytext.CreatedAtLT(now.Add(-s.config.KeepText))).Limit(rowsPerWrite).IDs(ctx)
	}, func(ctx context.Context, tx *store.Tx, ids []string) error {
		_, err := tx.ReplyText.Delete().Where(replytext.IDIn(ids...)).Exec(ctx)
		return err
	})
	if err != nil {
		return fmt.Errorf("delete old text of recorded chats: %w", err)
	}
	return nil
}

// eraseMostReplies works in short transactions, and leaves those that are recorded meanwhile.
func (s *Service) eraseMostReplies(ctx context.Context, who identity) (erased int, err error) {
	for {
		some, err := store.Transact(ctx, s.db, func(ctx context.Context, tx *store.Tx) (int, error) {
			voterID, err := tx.Voter.Query().Where(who.row(), store.Lock).OnlyID(ctx)
			if err != nil {
				return 0, err
			}
			return eraseReplies(ctx, tx, voterID, rowsPerWrite)
		})
		erased += some
		if err != nil || some < rowsPerWrite {
			return erased, err
		}
	}
}
