package arena_test

import (
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/serving/remote/remotetest"
)

func TestVotersCostAComparisonNoProviderCalls(t *testing.T) {
	t.Parallel()
	const conversations = 8
	s := harness.Start(t, "--runtime=none", "--max-open-battles=0")
	models := s.Contestants()
	slugs := []string{models.Add("alder", 1000), models.Add("birch", 1000)}

	// Each of the comparison's calls lasts until a voter's call has arrived.
	var calls atomic.Int64
	voterArrived := make(chan struct{})
	for _, name := range []string{"alder", "birch"} {
		models.Script(name, func(r remotetest.Request) remotetest.Answer {
			if strings.Contains(r.Last(), "a voter") {
				select {
				case voterArrived <- struct{}{}:
				default:
				}
			} else {
				calls.Add(1)
				select {
				case <-voterArrived:
				case <-r.Context.Done():
				}
			}
			return remotetest.Answer{Text: "Fine, thanks."}
		})
	}
	var voters sync.WaitGroup
	var stop atomic.Bool
	defer voters.Wait()
	defer stop.Store(true)
	for range 3 {
		voters.Go(func() {
			for !stop.Load() {
				_, err := s.Admin.Post(harness.Mutation("battleCreate", "battle { id }"), M{"input": M{"conversation": harness.Conversation("I am a voter.")}})
				assert.NoError(t, err)
			}
		})
	}

	_, run := beginComparison(s.Admin, M{"submissions": slugs, "numConversations": conversations, "judge": "OWNER"})
	s.Admin.Succeeds(run)
	assert.EqualValues(t, 2*conversations, calls.Load())
}
