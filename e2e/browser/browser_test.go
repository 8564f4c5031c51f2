//go:build browser

package browser_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/model/hub/hubtest"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/serving/remote/remotetest"
)

const repo = "acme/tiny"

var briefMeasurements = []string{"--measure=safety,profile", "--safety-samples=6", "--profile-samples=4", "--profile-concurrency=4"}

// holdDownload stops the next download of the repo's weights partway, until the result is called.
func holdDownload(s *harness.Server) (release func()) {
	fault, holder := hubtest.Hold(100_000)
	s.Hub.Script(repo, "model.safetensors", fault)
	return holder.Release
}

func TestAModelIsSubmittedAndWatchedUntilItIsDeployed(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, briefMeasurements...)
	s.AddModel(repo, modeltest.Options{})
	dev := s.Developer("ada")

	drive(t, s, "submit.js", M{"key": dev.Key}, cues{
		"nothing is stored": func() {
			assert.Zero(t, dev.Do(`{ submissions { totalCount } }`, nil).Get("submissions.totalCount").Int())
		},
		"release the download": holdDownload(s),
	})

	const settings = `status displayName generationParams { temperature bestOf maxOutputTokens stoppingWords } formatter { memoryTemplate userTemplate }`
	const want = `{
		"status": "DEPLOYED", "displayName": %q, "formatter": {"memoryTemplate": "", "userTemplate": "You: {message}\n"},
		"generationParams": {"temperature": 0.9, "bestOf": %d, "maxOutputTokens": 6, "stoppingWords": ["\n", " END"]}
	}`
	assert.JSONEq(t, fmt.Sprintf(want, "First try", 2), dev.Submission("acme-tiny_v1", settings).Raw)
	assert.JSONEq(t, fmt.Sprintf(want, "acme-tiny_v2", 3), dev.Submission("acme-tiny_v2", settings).Raw)
}

func TestASubmissionIsManagedFromItsPage(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.Args = []string{"--listen", strings.TrimPrefix(s.URL, "http://")}
	s.AddModel(repo, modeltest.Options{})
	dev := s.Developer("ada")
	key := dev.Mutate("apiKeyCreate", M{}, "apiKey key { id }")
	holdDownload(s)
	slug, _ := dev.Begin("submissionCreate", M{"modelRepo": repo, "private": true, "generationParams": harness.Quick()})

	drive(t, s, "manage.js", M{"key": key.Get("apiKey").String(), "slug": slug}, cues{
		"stop":       s.Kill,
		"start":      s.Start,
		"deactivate": func() { dev.Mutate("submissionDeactivate", M{"submission": slug}, "") },
		"revoke":     func() { dev.Mutate("apiKeyRevoke", M{"key": key.Get("key.id").String()}, "") },
	})
}

func TestAVisitorVotesThroughAConversationAndTheBoardFollows(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--visitors", "--rate-limits", "--visitors-per-address=1", "--board-interval=50ms")
	s.Args = append(s.Args, "--listen", strings.TrimPrefix(s.URL, "http://"))
	// Each says what it has heard, which shows how the conversation went on.
	echo := func(sound string) func(remotetest.Request) remotetest.Answer {
		return func(r remotetest.Request) remotetest.Answer {
			return remotetest.Answer{Text: fmt.Sprintf("%s, %d", sound, strings.Count(fmt.Sprint(r.Messages), "Meow"))}
		}
	}
	var cat, dog string

	drive(t, s, "vote.js", M{"frontendKey": s.Account("app", "FRONTEND").Key}, cues{
		"enter two models": func() {
			cat, dog = enter(t, s, "felix", "Felix", echo("Meow")), enter(t, s, "rover", "Rover", echo("Woof"))
		},
		"stop":  s.Kill,
		"start": s.Start,
	})

	assert.JSONEq(t, `{"numBattles": 5, "numWins": 2, "numTies": 3}`, s.Admin.Submission(cat, "numBattles numWins numTies").Raw)
	assert.JSONEq(t, `{"numWins": 0}`, s.Admin.Submission(dog, "numWins").Raw)
}

func TestALongBoardIsPagedAndPlottedBehindAProxy(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--measure=profile", "--profile-target=400ms", "--profile-samples=2", "--board-interval=50ms")
	// A server that answers one request at a time has a throughput at any target above its time for one.
	for _, name := range []string{"Felix", "Rover"} {
		var turn sync.Mutex
		enter(t, s, name, name, func(remotetest.Request) remotetest.Answer {
			turn.Lock()
			defer turn.Unlock()
			time.Sleep(40 * time.Millisecond)
			return remotetest.Answer{Text: "Hello."}
		})
	}
	vote(s, "A")
	log := "model_a,model_b,winner\n"
	for i := range 57 {
		log += fmt.Sprintf("m%d,m%d,tie\n", i, i+1)
	}
	require.Equal(t, http.StatusCreated, s.Admin.Fetch(http.MethodPost, "/battles/import?name=log.csv", log).Status)

	target, err := url.Parse(s.URL)
	require.NoError(t, err)
	forward := http.StripPrefix("/arena", httputil.NewSingleHostReverseProxy(target))
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Otherwise a quick answer closes the body under ReverseProxy's last read, which cuts the answer short.
		assert.NoError(t, http.NewResponseController(w).EnableFullDuplex())
		forward.ServeHTTP(w, r)
	}))
	defer proxy.Close()
	drive(t, s, "board.js", M{"url": proxy.URL}, nil)
}

func TestMarkupInAReplyANameOrALogStaysText(t *testing.T) {
	t.Parallel()
	const markup = `<img src=x onerror=alert(1)><b id=planted>&amp;</b>`
	// With no time for checks at submit, the run makes them, and logs the name that it refuses.
	s := harness.Start(t, "--measure=safety", "--safety-samples=4", "--check-timeout=1ms")
	s.AddModel(repo, modeltest.Options{Oddities: []modeltest.Oddity{modeltest.Setting("architectures", []string{markup})}})
	fault, holder := hubtest.Hold(0)
	s.Hub.Script(repo, "config.json", fault.OnPeeks())
	refused, _ := s.Admin.Begin("submissionCreate", M{"modelRepo": repo})
	holder.Release()
	// The word list fails this reply, which makes it a failing example.
	answer := remotetest.Say(markup + " shit")
	slug := enter(t, s, "one", "One "+markup, answer)
	enter(t, s, "two", "Two "+markup, answer)

	drive(t, s, "markup.js", M{"markup": markup, "slug": slug, "refused": refused}, nil)
}

func TestEveryGraphiQLExampleRunsWithNoNetwork(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--board-interval=50ms")
	s.AddModel("distilbert/distilgpt2", modeltest.Options{})
	rival := enter(t, s, "rival", "Rival", remotetest.Say("Hello."))

	drive(t, s, "graphiql.js", nil, cues{
		"vote": func() { vote(s, "TIE") },
		"give fifty pairs": func() {
			for i := range 50 {
				chat := s.Admin.Mutate("chat", M{"submission": rival, "conversation": harness.Conversation(fmt.Sprint("Day ", i)), "record": true}, "reply { id }")
				s.Admin.Mutate("replyFeedback", M{"reply": chat.Get("reply.id").String(), "signal": "EDIT", "text": "Hello, and welcome."}, "")
			}
		},
	})
}

func TestEveryPageIsAccessibleAndFitsAPhone(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, briefMeasurements...)
	s.AddModel(repo, modeltest.Options{})
	slug := s.Admin.Deploy(repo)
	enter(t, s, "rival", strings.Repeat("Long", 25), remotetest.Say(strings.Repeat("word", 60)))
	for _, outcome := range []string{"A", "B", "TIE"} {
		vote(s, outcome)
	}

	drive(t, s, "access.js", M{"slug": slug}, nil)
}
