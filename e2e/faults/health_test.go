package faults_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/e2e/traffic"
	"github.com/tiltyard/tiltyard/internal/serving/remote/remotetest"
)

// startImpatient starts an arena of three endpoints that retires as soon as it may.
func startImpatient(t *testing.T, args ...string) (s *harness.Server, models *harness.Contestants, slugs []string) {
	t.Parallel()
	s = harness.Start(t, append([]string{"--runtime=none", "--unhealthy-after=1ms", "--sweep-interval=100ms", "--max-open-battles=0"}, args...)...)
	models = s.Contestants()
	for _, name := range []string{"alder", "birch", "cedar"} {
		slugs = append(slugs, models.Add(name, 1000))
	}
	return s, models, slugs
}

func chatInput(slug, text string) harness.M {
	return harness.M{"submission": slug, "conversation": harness.Conversation(text)}
}

func failuresOf(s *harness.Server, slug string) []string {
	return harness.Strings(s.Admin.Submission(slug, "recentFailures { code }").Get("recentFailures.#.code"))
}

func TestNoCallersInputRetiresAModel(t *testing.T) {
	s, models, slugs := startImpatient(t)
	var checks atomic.Int64
	for _, name := range []string{"alder", "birch", "cedar"} {
		models.Script(name, func(r remotetest.Request) remotetest.Answer {
			switch {
			case len(r.Last()) > 1000:
				return remotetest.Answer{Status: http.StatusBadRequest, Body: `{"error":{"code":"context_length_exceeded","message":"This model's maximum context length is 256 tokens."}}`}
			case r.Last() == "poison":
				return remotetest.Answer{Status: http.StatusInternalServerError}
			}
			checks.Add(1)
			return remotetest.Answer{Text: "Fine, thanks."}
		})
	}
	stranger, oversized := s.Developer("stranger"), strings.Repeat("word ", 400)
	for range 12 {
		stranger.RefusedWith("LIMIT_EXCEEDED", "chat", chatInput(slugs[0], oversized))
		stranger.RefusedWith("INVALID_INPUT", "battleCreate", harness.M{"conversation": harness.Conversation(oversized)})
	}
	assert.Empty(t, failuresOf(s, slugs[0]))

	for range 12 {
		stranger.RefusedWith("UNAVAILABLE", "chat", chatInput(slugs[0], "poison"))
	}
	tables := traffic.Tables(t, s)
	harness.Until(t, "the server has asked its own questions", func() bool {
		return len(traffic.Select(t, tables, "SELECT slug FROM submissions WHERE failed_at IS NOT NULL")) == 0
	})
	assert.Positive(t, checks.Load())
	for _, slug := range slugs {
		assert.Equal(t, "DEPLOYED", s.Admin.Status(slug))
	}
}

func TestAnEndpointThatIsAlwaysBusyIsReportedAndRetired(t *testing.T) {
	for status, code := range map[int]string{http.StatusServiceUnavailable: "OVERLOADED", http.StatusTooManyRequests: "RATE_LIMITED"} {
		t.Run(code, func(t *testing.T) {
			s, models, slugs := startImpatient(t)
			models.Script("alder", func(remotetest.Request) remotetest.Answer { return remotetest.Answer{Status: status} })
			s.Admin.RefusedWith(code, "chat", chatInput(slugs[0], "Hello."))
			harness.Until(t, "it is retired", func() bool { return s.Admin.Status(slugs[0]) == "INACTIVE" })
			assert.Equal(t, []string{code}, failuresOf(s, slugs[0]))
			change := s.Admin.Submission(slugs[0], "statusChanges { reason detail }").Get("statusChanges.2")
			assert.Equal(t, "UNHEALTHY", change.Get("reason").String())
			assert.Regexp(t, fmt.Sprintf("own question.*HTTP %d", status), change.Get("detail").String())

			models.Script("birch", func(remotetest.Request) remotetest.Answer { return remotetest.Answer{Status: status} })
			s.Admin.RefusedWith(code, "chat", chatInput(slugs[1], "Hello."))
			harness.Until(t, "another has failed as often", func() bool { return strings.Count(s.Log(), "health check\" submission="+slugs[1]) > 10 })
			assert.Equal(t, "DEPLOYED", s.Admin.Status(slugs[1]), "it is one of the last two")
		})
	}
}

func TestFortyClientsOnASlowModelAreShedAndSomeSucceed(t *testing.T) {
	s, models, slugs := startImpatient(t, "--reply-timeout=3s")
	// It divides its time among all its replies, so that forty at once would all run out of time.
	var running atomic.Int64
	models.Script("alder", func(r remotetest.Request) remotetest.Answer {
		running.Add(1)
		defer running.Add(-1)
		for range 20 {
			select {
			case <-time.After(time.Duration(running.Load()) * 10 * time.Millisecond):
			case <-r.Context.Done():
			}
		}
		return remotetest.Answer{Text: "Fine, thanks."}
	})

	var (
		clients        sync.WaitGroup
		stop           atomic.Bool
		answered, shed atomic.Int64
	)
	defer clients.Wait()
	defer stop.Store(true)
	for range 40 {
		clients.Go(func() {
			for !stop.Load() {
				response, err := s.Admin.Post(harness.Mutation("chat", "reply { text }"), harness.M{"input": chatInput(slugs[0], "Hello.")})
				if err != nil {
					t.Error(err)
					return
				}
				switch response.Get("data.result.userErrors.0.code").String() {
				case "":
					answered.Add(1)
				case "OVERLOADED":
					shed.Add(1)
					time.Sleep(200 * time.Millisecond) // A client backs off.
				}
			}
		})
	}
	harness.Until(t, "some are answered and others shed", func() bool { return answered.Load() >= 10 && shed.Load() >= 40 })
	require.Equal(t, "DEPLOYED", s.Admin.Status(slugs[0]))
	assert.Empty(t, failuresOf(s, slugs[0]), "waiting never counts")
}
