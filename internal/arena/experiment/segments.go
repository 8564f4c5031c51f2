package experiment

import (
	"context"
	"fmt"
	"strings"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/battle"
	"github.com/tiltyard/tiltyard/ent/comparisonmatch"
	"github.com/tiltyard/tiltyard/ent/comparisonprompt"
	"github.com/tiltyard/tiltyard/ent/id"
	"github.com/tiltyard/tiltyard/ent/predicate"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/ent/voter"
	"github.com/tiltyard/tiltyard/internal/tag"
)

// mostSegmentWarnings keeps the weakest segments in sight.
const mostSegmentWarnings = 10

// warnOfSegments notes the tags, or the categories of a judge's conversations, under which the winner clearly loses.
func (st *state) warnOfSegments(ctx context.Context, winner *ent.Submission) error {
	tally := st.tallyMatches
	if isLive(st.ABTest) {
		tally = st.tallyVotes
	}
	var byTag tag.Tally
	if err := tally(ctx, &byTag); err != nil {
		return err
	}
	weak := tag.Below(byTag.Segments(), 0.5)
	for _, s := range weak[:min(len(weak), mostSegmentWarnings)] {
		st.SegmentWarnings = append(st.SegmentWarnings, fmt.Sprintf("%s is clearly worse in %s: it won %.0f%% (%.0f%% to %.0f%%) of %s there.",
			winner.Slug, s.Tag, 100*s.Share.Value, 100*s.Share.Low, 100*s.Share.High, plural(s.Count, "battle")))
	}
	return nil
}

// scoreOfWinner takes who had the first seat.
func (st *state) scoreOfWinner(aID string, outcome record.Outcome) float64 {
	if aID == st.WinnerID {
		return scoreIn(0, outcome)
	}
	return scoreIn(1, outcome)
}

// tallyVotes also takes the battles over a voter's cap, since a tally allows for voters by itself.
func (st *state) tallyVotes(ctx context.Context, byTag *tag.Tally) error {
	opponents := []string{st.AID}
	if st.WinnerID == st.AID {
		opponents = nil
		for _, arm := range st.Edges.Arms {
			opponents = append(opponents, arm.SubmissionID)
		}
	}
	// Ids sort by time, so this bound spares the database the winner's earlier battles.
	since := battle.IDGT("btl" + strings.TrimPrefix(st.ID, id.Prefix(st.ID)))
	for _, seats := range []predicate.Battle{
		battle.And(battle.AID(st.WinnerID), battle.BIDIn(opponents...)), battle.And(battle.BID(st.WinnerID), battle.AIDIn(opponents...)),
	} {
		votes, err := st.tx.Battle.Query().Where(
			seats, since, battle.CreatedAtGTE(*st.StartedAt), battle.StatusEQ(battle.StatusVOTED),
			battle.UnratedReasonIn("", record.Unlisted), battle.HasVoterWith(voter.VoidedAtIsNil()),
		).Select(battle.FieldAID, battle.FieldVoterID, battle.FieldOutcome, battle.FieldTags).All(ctx)
		if err != nil {
			return err
		}
		for _, vote := range votes {
			byTag.Add(tag.Split(vote.Tags), vote.VoterID, st.scoreOfWinner(vote.AID, vote.Outcome))
		}
	}
	return nil
}

// tallyMatches takes a conversation as a voter, since its matches share the incumbent's reply.
func (st *state) tallyMatches(ctx context.Context, byTag *tag.Tally) error {
	prompts, err := st.tx.ComparisonPrompt.Query().Where(comparisonprompt.ComparisonID(st.ComparisonID), comparisonprompt.CategoryNEQ("")).
		Select(comparisonprompt.FieldNumber, comparisonprompt.FieldCategory).All(ctx)
	if err != nil {
		return err
	}
	categories := map[int][]string{}
	for _, p := range prompts {
		categories[p.Number] = []string{p.Category}
	}
	matches, err := st.tx.ComparisonMatch.Query().Where(
		comparisonmatch.ComparisonID(st.ComparisonID), comparisonmatch.OutcomeNotNil(),
		comparisonmatch.Or(comparisonmatch.AID(st.WinnerID), comparisonmatch.BID(st.WinnerID)),
	).All(ctx)
	for _, m := range matches {
		byTag.Add(categories[m.Number], fmt.Sprint(m.Number), st.scoreOfWinner(m.AID, m.Outcome))
	}
	return err
}
