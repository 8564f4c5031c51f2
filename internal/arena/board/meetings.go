package board

import (
	"context"
	"fmt"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/paircount"
	"github.com/tiltyard/tiltyard/ent/predicate"
	"github.com/tiltyard/tiltyard/ent/votercount"
)

// Meetings is the record of two submissions against each other, in either seat.
type Meetings struct {
	AWins, BWins, Ties int
	// NumVoters counts the known voters of those battles.
	NumVoters int
}

// ReadMeetings adds up the rated battles between two submissions.
func ReadMeetings(ctx context.Context, client *ent.Client, aID, bID string) (Meetings, error) {
	imports, err := DoneImports(ctx, client)
	if err != nil {
		return Meetings{}, err
	}
	between := paircount.And(counted(imports), paircount.AIDIn(aID, bID), paircount.BIDIn(aID, bID))
	counts, err := client.PairCount.Query().Where(between).All(ctx)
	if err != nil {
		return Meetings{}, fmt.Errorf("read pair counts: %w", err)
	}
	var m Meetings
	for _, c := range counts {
		if c.AID != aID {
			c.AWins, c.BWins = c.BWins, c.AWins
		}
		m.AWins, m.BWins, m.Ties = m.AWins+c.AWins, m.BWins+c.BWins, m.Ties+c.Ties
	}
	m.NumVoters, err = client.VoterCount.Query().
		Where(predicate.VoterCount(between), votercount.Or(votercount.AWinsGT(0), votercount.BWinsGT(0), votercount.TiesGT(0))).
		Unique(true).Select(votercount.FieldVoterID).Count(ctx)
	if err != nil {
		return Meetings{}, fmt.Errorf("count voters: %w", err)
	}
	return m, nil
}
