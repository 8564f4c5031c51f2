//go:build browser

package browser_test

import (
	"testing"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
)

func TestAnAdminRunsATeamBehindAClosedBoard(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--closed-board", "--visitors")
	s.AddModel(repo, modeltest.Options{})
	slug := s.Member("ada", "research").Finish("submissionCreate", M{"modelRepo": repo, "private": true, "generationParams": harness.Quick()})
	models := s.Contestants()
	models.Add("alder", 1000)
	models.Add("birch", 1000)
	// The page makes its own webhook for this receiver.
	receiver := s.Receiver()
	s.Admin.Mutate("webhookDelete", M{"webhook": receiver.ID}, "")

	drive(t, s, "team.js", M{"slug": slug, "bobsKey": s.Developer("bob").Key, "receiver": receiver.URL}, nil)
}
