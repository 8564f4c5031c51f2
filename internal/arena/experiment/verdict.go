package experiment

import (
	"context"
	"fmt"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	entabtest "github.com/tiltyard/tiltyard/ent/abtest"
	"github.com/tiltyard/tiltyard/ent/experimentarm"
	"github.com/tiltyard/tiltyard/internal/rating"
	"github.com/tiltyard/tiltyard/internal/webhook"
)

const (
	// mostSlow is the share of a challenger's replies that may take longer than the experiment allows.
	mostSlow = 0.1
	// timedAfter is how many replies show that a challenger is slow, and not just that its engine had to be woken.
	timedAfter = 20
)

// judge has a contending arm win, or drops it, if its record and its cost call for that.
func (st *state) judge(arm *ent.ExperimentArm) {
	if st.recounting {
		return
	}
	switch verdict := ruleOf(st.ABTest).Verdict(recordOf(arm)); {
	case verdict == rating.IncumbentBetter:
		st.close(arm, experimentarm.StatusBeaten, "")
	case verdict != rating.ChallengerBetter:
		st.dropIfSlow(arm)
	// One that has its evidence is not kept waiting for its times, or it would take most of the battles meanwhile.
	case slowShare(arm).Value > mostSlow:
		st.closeAsSlow(arm)
	default:
		st.close(arm, experimentarm.StatusWon, "")
	}
}

func slowShare(arm *ent.ExperimentArm) rating.Share {
	replies := float64(max(arm.Cost.Replies, 1))
	return rating.Wilson(float64(arm.Cost.SlowReplies)/replies, replies)
}

// dropIfSlow drops an arm once that is clear.
func (st *state) dropIfSlow(arm *ent.ExperimentArm) {
	if arm.Cost.Replies >= timedAfter && slowShare(arm).Low > mostSlow {
		st.closeAsSlow(arm)
	}
}

func (st *state) closeAsSlow(arm *ent.ExperimentArm) {
	st.close(arm, experimentarm.StatusTooSlow,
		fmt.Sprintf("%d of its %d replies took longer than %g s or timed out.", arm.Cost.SlowReplies, arm.Cost.Replies, *st.MaxLatencySeconds))
}

func (st *state) isDue() bool {
	contending := false
	for _, arm := range st.Edges.Arms {
		if arm.Status == experimentarm.StatusWon {
			return true
		}
		contending = contending || arm.Status == experimentarm.StatusContending
	}
	return !contending || battles(st.ABTest) >= st.MaxBattles
}

// conclude ends an experiment that is due.
func (st *state) conclude(ctx context.Context) error {
	rule, won, failed := ruleOf(st.ABTest), armsIn(st.ABTest, experimentarm.StatusWon), armsIn(st.ABTest, experimentarm.StatusFailed)
	beaten := len(armsIn(st.ABTest, experimentarm.StatusBeaten))
	switch {
	case len(won) > 0:
		return st.finish(ctx, entabtest.VerdictBBetter, won[0].SubmissionID, fmt.Sprintf("The evidence reached %.0f", rule.WinAt()))
	case len(Contending(st.ABTest)) > 0:
		return st.giveUp(ctx, "It reached its cap of "+plural(st.MaxBattles, "battle"))
	case len(failed) == st.NumChallengers:
		return st.end(ctx, entabtest.StatusFAILED, *failed[0].Detail)
	case beaten == 0:
		return st.giveUp(ctx, "No challenger met the requirements")
	case st.NumChallengers == 1:
		return st.finish(ctx, entabtest.VerdictABetter, st.AID, fmt.Sprintf("The evidence reached %.0f", rule.DropAt()))
	case beaten < st.NumChallengers:
		return st.finish(ctx, entabtest.VerdictABetter, st.AID, "The incumbent beat every challenger that met the requirements")
	}
	return st.finish(ctx, entabtest.VerdictABetter, st.AID, "The incumbent beat every challenger")
}

// giveUp finishes without a winner.
func (st *state) giveUp(ctx context.Context, cause string) error {
	return st.finish(ctx, entabtest.VerdictInconclusive, "", cause)
}

func (st *state) finish(ctx context.Context, verdict entabtest.Verdict, winnerID, cause string) error {
	detail := fmt.Sprintf("%s, with %s", cause, plural(battles(st.ABTest), "battle"))
	if isLive(st.ABTest) {
		detail += " from " + plural(st.NumVoters, "voter")
	}
	detail += "."
	if winnerID == "" && st.CappedBattles > 0 {
		detail += fmt.Sprintf(" It left out %d more, since a challenger takes %d from each voter. If these voters are the whole audience, test with battlesPerVoter: 0.",
			st.CappedBattles, st.BattlesPerVoter)
	}
	st.Verdict, st.WinnerID = &verdict, winnerID
	if winnerID != "" {
		if err := st.keepWinner(ctx); err != nil {
			return err
		}
	}
	if err := st.end(ctx, entabtest.StatusFINISHED, detail); err != nil {
		return err
	}
	return webhook.ExperimentDecided(ctx, st.tx, st.ABTest)
}

func (st *state) end(ctx context.Context, status entabtest.Status, detail string) error {
	for _, arm := range Contending(st.ABTest) {
		st.close(arm, experimentarm.StatusUndecided, "")
	}
	st.Status, st.Detail, st.FinishedAt, st.dropped = status, &detail, new(time.Now()), true
	return st.write(ctx)
}

// Detail returns what an experiment waits for or why it ended, with a warning if it rested on voters who are void now.
func Detail(row *ent.ABTest) *string {
	if row.Detail == nil || row.VoidedBattles == 0 {
		return row.Detail
	}
	return new(fmt.Sprintf("%s Voters who have been voided since gave %d of its %s.", *row.Detail, row.VoidedBattles, plural(battles(row), "battle")))
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
