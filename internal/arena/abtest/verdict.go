package abtest

import (
	"context"
	"fmt"

	"github.com/tiltyard/tiltyard/ent"
	entabtest "github.com/tiltyard/tiltyard/ent/abtest"
	"github.com/tiltyard/tiltyard/internal/rating"
	"github.com/tiltyard/tiltyard/internal/store"
)

// finishIfDue ends a test whose counts give a winner or have reached its cap.
func finishIfDue(ctx context.Context, tx *store.Tx, t *ent.ABTest) error {
	if !isDue(t) {
		return nil
	}
	reached := fmt.Sprintf("The evidence reached %.0f", rating.DecideAt)
	switch rating.ABVerdict(t.AWins, t.BWins) {
	case rating.ABetter:
		return finish(ctx, tx, t, entabtest.VerdictABetter, reached)
	case rating.BBetter:
		return finish(ctx, tx, t, entabtest.VerdictBBetter, reached)
	default:
		return finish(ctx, tx, t, entabtest.VerdictInconclusive, fmt.Sprintf("It reached its cap of %s", plural(t.MaxBattles, "battle")))
	}
}

func isDue(t *ent.ABTest) bool {
	return battles(t) >= t.MaxBattles || rating.ABVerdict(t.AWins, t.BWins) != rating.Undecided
}

func battles(t *ent.ABTest) int { return t.AWins + t.BWins + t.Ties }

func finish(ctx context.Context, tx *store.Tx, t *ent.ABTest, verdict entabtest.Verdict, cause string) error {
	detail := fmt.Sprintf("%s, with %s from %s.", cause, plural(battles(t), "battle"), plural(t.NumVoters, "voter"))
	if verdict == entabtest.VerdictInconclusive && t.CappedBattles > 0 {
		detail += fmt.Sprintf(" It left out %d more, since it takes %d from each voter. If these voters are the whole audience, test with battlesPerVoter: 0.",
			t.CappedBattles, t.BattlesPerVoter)
	}
	return end(ctx, tx, t, entabtest.StatusFINISHED, &verdict, detail)
}

// Detail returns what a test waits for or why it ended, with a warning if it rested on voters who are void now.
func Detail(t *ent.ABTest) *string {
	if t.Detail == nil || t.VoidedBattles == 0 {
		return t.Detail
	}
	return new(fmt.Sprintf("%s Voters who have been voided since gave %d of its %s.", *t.Detail, t.VoidedBattles, plural(battles(t), "battle")))
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
