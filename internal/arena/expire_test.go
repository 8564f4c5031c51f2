package arena

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/battle"
	"github.com/tiltyard/tiltyard/ent/battletext"
	"github.com/tiltyard/tiltyard/internal/store"
)

func TestOneSweepExpiresEveryBattleAndTextThatIsDue(t *testing.T) {
	t.Parallel()
	f := setup(t, func(c *Config) { c.KeepText = time.Hour })
	subs := f.pool("alder", "birch")
	fresh, longAgo := f.open("ann"), time.Now().Add(-2*time.Hour)
	const due = 2*rowsPerWrite + 1
	f.write(func(ctx context.Context, tx *store.Tx) error {
		battles, err := tx.Battle.MapCreateBulk(make([]int, due), func(c *ent.BattleCreate, _ int) {
			c.SetAID(subs[0].ID).SetBID(subs[1].ID).SetLengthA(1).SetLengthB(1).SetExpiresAt(longAgo)
		}).Save(ctx)
		if err != nil {
			return err
		}
		return tx.BattleText.MapCreateBulk(battles, func(c *ent.BattleTextCreate, i int) {
			c.SetID(battles[i].ID).SetCreatedAt(longAgo).SetConversation([]byte("{}"))
		}).Exec(ctx)
	})

	require.NoError(t, f.Expire(t.Context()))
	assert.Equal(t, due, f.db.Read.Battle.Query().Where(battle.StatusEQ(battle.StatusEXPIRED)).CountX(f.system))
	assert.Equal(t, []string{fresh}, f.db.Read.BattleText.Query().Select(battletext.FieldID).StringsX(f.system))
}
