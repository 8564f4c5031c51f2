package voters

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"entgo.io/ent/dialect/sql"

	"github.com/tiltyard/tiltyard/ent/battle"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/ent/voter"
	"github.com/tiltyard/tiltyard/internal/arena/board"
	"github.com/tiltyard/tiltyard/internal/store"
)

// leastCrowd is how many other voters must have a favorite in a pairing before one can go against them.
const leastCrowd = 2

// A census is the figures of the voters of one account, or of all if developerID is empty. It never changes.
type census struct {
	developerID string
	at          time.Time
	voters      []*Figures
}

// A pairing is two submissions in either seat, the lower id first.
type pairing struct{ low, high string }

// A crowd is the voters of one pairing, by how many prefer each submission. Each has one voice however often they
// voted, so nobody becomes the crowd by voting more.
type crowd struct{ low, high int }

// add counts, or with a sign of -1 takes out, the voice of a voter who is not void.
func (c *crowd) add(f *Figures, w wins, sign int) {
	switch {
	case f.void:
	case w.low > w.high:
		c.low += sign
	case w.high > w.low:
		c.high += sign
	}
}

// wins counts one voter's choices in one pairing.
type wins struct{ low, high int32 }

type voterInCrowd struct {
	voter *Figures
	crowd *crowd
}

// A tally adds up votes.
type tally struct {
	voters map[string]*Figures
	crowds map[pairing]*crowd
	wins   map[voterInCrowd]wins
}

func newTally() *tally {
	return &tally{voters: map[string]*Figures{}, crowds: map[pairing]*crowd{}, wins: map[voterInCrowd]wins{}}
}

func (t *tally) voter(id string) *Figures {
	if t.voters[id] == nil {
		t.voters[id] = &Figures{id: id}
	}
	return t.voters[id]
}

// add takes a vote with the score of its first seat.
func (t *tally) add(voterID, aID, bID string, score float64) {
	f := t.voter(voterID)
	f.NumVotes++
	if score == 0.5 {
		return
	}
	f.firstSeat.of++
	f.firstSeat.count += int(score)

	p := pairing{min(aID, bID), max(aID, bID)}
	t.crowds[p] = cmp.Or(t.crowds[p], &crowd{})
	key := voterInCrowd{f, t.crowds[p]}
	w := t.wins[key]
	if (score == 1) == (aID == p.low) {
		w.low++
	} else {
		w.high++
	}
	t.wins[key] = w
}

// figures ends the tally, given the number of all rated votes.
func (t *tally) figures(rated int) []*Figures {
	for key, w := range t.wins {
		key.crowd.add(key.voter, w, +1)
	}
	for key, w := range t.wins {
		others := *key.crowd
		others.add(key.voter, w, -1)
		if others.low == others.high || others.low+others.high < leastCrowd {
			continue
		}
		against := w.low
		if others.low > others.high {
			against = w.high
		}
		key.voter.againstCrowd.count += int(against)
		key.voter.againstCrowd.of += int(w.low + w.high)
	}
	for _, f := range t.voters {
		// The newest votes may not have been counted yet.
		all := max(rated, f.NumVotes, 1)
		if f.void {
			all = max(rated+f.NumVotes, 1)
		}
		f.Share = float64(f.NumVotes) / float64(all)
	}
	return slices.Collect(maps.Values(t.voters))
}

// takeCensus needs a context that sees every row.
func takeCensus(ctx context.Context, db *store.DB, developerID string) (*census, error) {
	void := db.Read.Voter.Query().Where(voter.VoidedAtNotNil())
	votes := sql.Dialect(db.Dialect()).Select(battle.FieldVoterID, battle.FieldAID, battle.FieldBID, battle.FieldOutcome).From(sql.Table(battle.Table))
	battle.And(battle.VoterIDNotNil(), battle.StatusEQ(battle.StatusVOTED), battle.UnratedReasonIn("", record.Unlisted, record.Voided))(votes)
	if developerID != "" {
		void.Where(voter.DeveloperID(developerID))
		votes.Where(sql.In(battle.FieldVoterID, sql.Select(voter.FieldID).From(sql.Table(voter.Table)).Where(sql.EQ(voter.FieldDeveloperID, developerID))))
	}

	t := newTally()
	voidIDs, err := void.IDs(ctx)
	if err != nil {
		return nil, err
	}
	for _, id := range voidIDs {
		t.voter(id).void = true
	}
	if err := t.read(ctx, db, votes); err != nil {
		return nil, err
	}
	ledger, err := board.ReadLedger(ctx, db.Read)
	if err != nil {
		return nil, err
	}
	return &census{developerID: developerID, at: time.Now(), voters: t.figures(ledger.Rated)}, nil
}

// read streams the votes, of which ent would hold millions at once.
func (t *tally) read(ctx context.Context, db *store.DB, votes *sql.Selector) error {
	var voterID, aID, bID, outcome string
	return db.Stream(ctx, votes, []any{&voterID, &aID, &bID, &outcome}, func() { t.add(voterID, aID, bID, record.Outcome(outcome).Score()) })
}
