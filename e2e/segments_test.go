package e2e_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tiltyard/tiltyard/e2e/harness"
)

func TestReferenceSegmentOperationsRunAsWritten(t *testing.T) {
	t.Parallel()
	operations := operationsIn(t, harness.Reference(t, "operations-learning.graphql"))
	s := harness.Start(t, "--runtime=none")
	models, app := s.Contestants(), s.Account("app", "FRONTEND")
	anchor := models.Add("alder", 1000)
	models.Add("birch", 1000)
	variables := M{"voter": "ann", "conversation": harness.Conversation("Hola."), "anchor": anchor, "tags": []string{"lang:es"}}
	app.Vote("ann", app.Do(operations["BattleTagged"], variables).Get("battleCreate.battle"), "TIE")
	segments := app.Do(operations["Segments"], M{"slug": anchor}).Get("submission.segments")
	assert.Equal(t, `[["depth:1",1,0.5],["lang:es",1,0.5]]`, segments.Get("#.[tag,numBattles,winRatio.value]").Raw)
}
