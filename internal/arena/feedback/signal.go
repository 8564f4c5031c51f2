package feedback

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/replytext"
	"github.com/tiltyard/tiltyard/internal/arena"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// Signal is what a user did with a reply.
type Signal string

// The signals. A like or a dislike replaces the one before it, and Clear takes that back.
const (
	Like    Signal = "LIKE"
	Dislike Signal = "DISLIKE"
	Clear   Signal = "CLEAR"
	Edit    Signal = "EDIT"
)

// Input is feedback on one reply.
type Input struct {
	Reply  string
	Voter  *string
	Signal *Signal
	// Text is what an Edit made of the reply.
	Text *string
	// Shareable, if false, withdraws the consent that the reply was recorded with. True gives none.
	Shareable *bool
}

func (in Input) signal() Signal { return Signal(orEmpty((*string)(in.Signal))) }

func (in Input) edit() string { return strings.TrimSpace(orEmpty(in.Text)) }

func (in Input) unshares() bool { return in.Shareable != nil && !*in.Shareable }

// Give stores feedback on one of the voter's replies. The same feedback again changes nothing.
func (s *Service) Give(ctx context.Context, in Input) (*Reply, error) {
	who, err := arena.Identify(ctx, in.Voter)
	if err := errors.Join(err, s.check(in)); err != nil {
		return nil, err
	}
	id, err := voterID(viewer.System(ctx), s.db.Read, who)
	if err != nil {
		return nil, fmt.Errorf("find a voter: %w", err)
	}
	var row *ent.RecordedReply
	err = s.db.WriteRows(ctx, func(ctx context.Context, tx *store.Tx) (err error) {
		row, err = apply(ctx, tx, id, in)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("store feedback: %w", err)
	}
	return s.show(row)[0], nil
}

func (s *Service) check(in Input) error {
	const signals = "Use LIKE, DISLIKE, CLEAR, or EDIT with its text."
	switch signal := in.signal(); {
	case signal == "" && !in.unshares():
		return fault.New(fault.InvalidInput, "There is no signal.").WithHint(signals).At("signal")
	case signal != "" && signal != Like && signal != Dislike && signal != Clear && signal != Edit:
		return fault.New(fault.InvalidInput, "%.20q is no signal.", signal).WithHint(signals).At("signal")
	case signal != Edit && in.edit() != "":
		return fault.New(fault.InvalidInput, "Only an EDIT has a text.").WithHint("Leave text out, or send it as an EDIT of its own.").At("text")
	case signal == Edit && in.edit() == "":
		return fault.New(fault.InvalidInput, "The EDIT has no text.").WithHint("Give the whole reply as the user left it.").At("text")
	case len(in.edit()) > s.maxEditBytes:
		return fault.New(fault.LimitExceeded, "The text has %d bytes, and the limit is %d (--max-conversation).", len(in.edit()), s.maxEditBytes).At("text")
	}
	return nil
}

func apply(ctx context.Context, tx *store.Tx, voterID string, in Input) (*ent.RecordedReply, error) {
	present, err := lockVoter(ctx, tx, voterID)
	if err != nil {
		return nil, err
	}
	if !present {
		return nil, errNoReply(in.Reply, "reply")
	}
	row, err := replyOf(ctx, tx.Client, voterID, in.Reply, "reply")
	if err != nil {
		return nil, err
	}
	update := tx.RecordedReply.UpdateOne(row).SetShareable(row.Shareable && !in.unshares())
	switch signal := in.signal(); signal {
	case Like, Dislike, Clear:
		update.SetLiked(signal == Like).SetDisliked(signal == Dislike)
	case Edit:
		differs, err := storeEdit(ctx, tx, row.ID, in.edit())
		if err != nil {
			return nil, err
		}
		update.SetEdited(differs)
	}
	return update.Save(ctx)
}

// storeEdit takes an edit back if the text is the reply's own.
func storeEdit(ctx context.Context, tx *store.Tx, replyID, edit string) (differs bool, err error) {
	// The lock is against expiry, which does not take the voter's.
	text, err := tx.ReplyText.Query().Where(replytext.ID(replyID), store.Lock).Select(replytext.FieldReply).Only(ctx)
	if ent.IsNotFound(err) {
		return false, fault.New(fault.Expired, "The reply's text has been deleted (--keep-text), so an edit of it is not kept.").At("reply")
	}
	if err != nil {
		return false, err
	}
	update := tx.ReplyText.Update().Where(replytext.ID(replyID))
	if string(text.Reply) == edit {
		return false, update.ClearEdit().Exec(ctx)
	}
	return true, update.SetEdit([]byte(edit)).Exec(ctx)
}
