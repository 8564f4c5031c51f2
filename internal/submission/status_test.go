package submission_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/statuschange"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/store/storetest"
	"github.com/tiltyard/tiltyard/internal/submission"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

const (
	pending, deployed, protected = entsub.StatusPENDING, entsub.StatusDEPLOYED, entsub.StatusPROTECTED
	inactive, failed, tornDown   = entsub.StatusINACTIVE, entsub.StatusFAILED, entsub.StatusTORNDOWN
)

func newEndpoint(t *testing.T, db *store.DB, owner viewer.Viewer, slug string, status entsub.Status) *ent.Submission {
	return storetest.Write(t, db, func(ctx context.Context, tx *store.Tx) (*ent.Submission, error) {
		return tx.Submission.Create().SetDeveloperID(owner.DeveloperID).SetSlug(slug).SetKind(entsub.KindENDPOINT).SetStatus(status).
			SetModelName(slug).SetDisplayName(slug).SetModelGroup(slug).Save(ctx)
	})
}

func TestAnyWalkKeepsToTheLifeCycleAndIsRecordedOnce(t *testing.T) {
	db := storetest.Open(t)
	owner := storetest.Developer(t, db, "dev", viewer.Developer)
	legal := [][2]entsub.Status{
		{pending, deployed}, {deployed, inactive}, {inactive, tornDown}, {pending, failed}, {failed, pending}, {failed, tornDown},
		{deployed, protected}, {inactive, protected}, {protected, deployed}, {protected, inactive}, {inactive, pending}, {tornDown, pending},
	}
	statuses := []entsub.Status{pending, deployed, protected, inactive, failed, tornDown}
	reasons := []statuschange.Reason{statuschange.ReasonOwner, statuschange.ReasonUnderperforming, statuschange.ReasonABTest}

	random := rand.New(rand.NewPCG(1, 2))
	sub := newEndpoint(t, db, viewer.From(owner), "walker", pending)
	status, taken := pending, map[[2]entsub.Status]bool{}
	var want []string
	require.NoError(t, db.Write(owner, func(ctx context.Context, tx *store.Tx) error {
		for range 1500 {
			to, reason := statuses[random.IntN(len(statuses))], reasons[random.IntN(len(reasons))]
			move := [2]entsub.Status{status, to}
			switch err := submission.Move(ctx, tx, sub.ID, to, submission.Cause{Reason: reason}); {
			case to == status:
				require.NoError(t, err)
			case slices.Contains(legal, move) && (status != protected || reason == statuschange.ReasonABTest):
				require.NoError(t, err)
				want, status, taken[move] = append(want, fmt.Sprintln(status, to, reason)), to, true
			default:
				require.True(t, fault.Is(err, fault.InvalidState), "%v gave %v", move, err)
			}
			require.Equal(t, status, tx.Submission.GetX(ctx, sub.ID).Status)
		}
		return nil
	}))

	var got []string
	for _, change := range db.Read.StatusChange.Query().Order(statuschange.ByID()).AllX(owner) {
		got = append(got, fmt.Sprintln(*change.From, change.To, change.Reason))
	}
	assert.Equal(t, want, got)
	assert.Len(t, taken, len(legal))
}

func TestRetireSparesTheProtectedAndTheAliased(t *testing.T) {
	db := storetest.Open(t)
	owner := viewer.From(storetest.Developer(t, db, "dev", viewer.Developer))
	plain, guarded, named := newEndpoint(t, db, owner, "plain", deployed), newEndpoint(t, db, owner, "guarded", protected), newEndpoint(t, db, owner, "named", deployed)
	storetest.Write(t, db, func(ctx context.Context, tx *store.Tx) (*ent.SubmissionAlias, error) {
		return tx.SubmissionAlias.Create().SetName("default").SetSubmissionID(named.ID).Save(ctx)
	})
	var retired []bool
	for _, sub := range []*ent.Submission{plain, plain, guarded, named} {
		retired = append(retired, storetest.Write(t, db, func(ctx context.Context, tx *store.Tx) (bool, error) {
			return submission.Retire(ctx, tx, sub.ID, submission.Cause{Reason: statuschange.ReasonCapacity})
		}))
	}
	assert.Equal(t, []bool{true, false, false, false}, retired)
}
