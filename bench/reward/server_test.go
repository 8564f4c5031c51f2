//go:build bench

package reward_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/model/modeltest/realmodel"
	"github.com/tiltyard/tiltyard/internal/preference"
	"github.com/tiltyard/tiltyard/internal/prompt"
)

type M = harness.M

const smolLM2Medium = "HuggingFaceTB/SmolLM2-360M-Instruct"

// startServer runs the binary on the real models, with the default backbone at hand.
func startServer(t *testing.T, args ...string) *harness.Server {
	realmodel.Fetch(t, preference.DefaultBackbone().Repo)
	return harness.Start(t, append(args, "--models-dir="+realmodel.Root(t), fmt.Sprint("--threads=", *threads))...)
}

func conversationInput(c prompt.Conversation) M {
	input := M{"memory": c.Memory}
	if c.BotName != "" {
		input["botName"] = c.BotName
	}
	var messages []M
	for _, m := range c.Messages {
		messages = append(messages, M{"sender": m.Sender, "text": m.Text})
	}
	input["messages"] = messages
	return input
}

// trainOnServer calls meanwhile until the run has ended, which may outlast the harness's patience.
func trainOnServer(t *testing.T, s *harness.Server, input M, meanwhile func()) (reward gjson.Result, elapsed time.Duration) {
	start := time.Now()
	slug, run := s.Admin.BeginTraining(input)
	for s.Admin.Do(`query($slug: String!) { reward(slug: $slug) { status } }`, M{"slug": slug}).Get("reward.status").String() == "TRAINING" {
		meanwhile()
	}
	elapsed = time.Since(start)
	var stages []string
	for _, stage := range s.Admin.Succeeds(run).Get("stages").Array() {
		stages = append(stages, fmt.Sprintf("%s %.0f s", stage.Get("name"), stage.Get("seconds").Float()))
	}
	reward = s.Admin.Reward(slug)
	t.Logf("%s took %s (%s). %s", slug, elapsed.Round(time.Second), strings.Join(stages, ", "), reward.Get("summary"))
	for _, b := range reward.Get("baselines").Array() {
		t.Logf("  %s: %.1f%%", b.Get("name"), 100*b.Get("accuracy.value").Float())
	}
	return reward, elapsed
}

func pause() { time.Sleep(200 * time.Millisecond) }

// chatter is one user, who starts a new chat after eight turns.
type chatter struct {
	server *harness.Server
	texts  []string
	c      prompt.Conversation
	turn   int
}

func (u *chatter) ask() {
	if u.turn%8 == 0 {
		u.c = personas[u.turn/8%len(personas)]
	}
	u.c = saying(u.c, prompt.User, u.texts[u.turn%len(u.texts)])
	u.turn++
}

// hear returns how long the submission took to answer.
func (u *chatter) hear(slug string) (string, time.Duration) {
	start := time.Now()
	reply := u.server.Admin.Mutate("chat", M{"submission": slug, "conversation": conversationInput(u.c), "seed": u.turn}, "reply { text }")
	return reply.Get("reply.text").String(), time.Since(start)
}

func (u *chatter) chat(slug string) time.Duration {
	u.ask()
	text, took := u.hear(slug)
	u.c = saying(u.c, prompt.Bot, text)
	return took
}

// watchMemory returns what reads the most that the server has held together with its engines.
func watchMemory(t *testing.T, s *harness.Server) (most func() uint64) {
	var peak atomic.Uint64
	server := &process.Process{Pid: int32(s.PID())}
	go func() {
		for t.Context().Err() == nil {
			peak.Store(max(peak.Load(), residentBytes(server)))
			time.Sleep(time.Second)
		}
	}()
	return peak.Load
}

func TestServerCostOfTraining(t *testing.T) {
	s := startServer(t)
	slug := s.Admin.Finish("submissionCreate", M{"modelRepo": realmodel.SmolLM2})
	user := &chatter{server: s, texts: messages(t)}
	var alone, beside, slowest time.Duration
	for range 8 {
		alone += user.chat(slug)
	}
	memory := watchMemory(t, s)

	_, first := trainOnServer(t, s, M{"name": "cost", "pairsFile": s.Admin.UploadPairs(string(longPairs(t, 0, *pairCount)))}, func() {
		took := user.chat(slug)
		beside, slowest = beside+took, max(slowest, took)
		// Chat thus has the processor for half of the time.
		time.Sleep(took)
	})
	t.Logf("Meanwhile %d best-of-8 replies took %s on average and %s at most, against %s alone. The server and its engines held %d MB at most.", user.turn-8,
		(beside / time.Duration(user.turn-8)).Round(time.Millisecond), slowest.Round(time.Millisecond), (alone / 8).Round(time.Millisecond), memory()/1e6)
	assert.Less(t, first, 15*time.Minute)
	assert.Less(t, memory(), uint64(1e9))

	t.Log("Again, with a twentieth more and no chat:")
	reward, _ := trainOnServer(t, s, M{"name": "cost", "pairsFile": s.Admin.UploadPairs(string(longPairs(t, 0, *pairCount*21/20)))}, pause)
	assert.Contains(t, reward.Get("run.events.#.message").Raw, fmt.Sprintf("Read %d replies", *pairCount/10))
}

// The two submissions get the same seed, and so write the same candidates. They share an engine, whose cache the
// first to answer fills, so they take turns at going first.
func TestServerCostOfScoring(t *testing.T) {
	realmodel.Fetch(t, smolLM2Medium)
	s := startServer(t)
	reward, _ := trainOnServer(t, s, M{"name": "cost", "pairsFile": s.Admin.UploadPairs(string(longPairs(t, 0, 120)))}, pause)
	require.Positive(t, reward.Get("backbone.layers").Int())
	var slugs []string
	for _, ranking := range []string{"likelihood", "cost"} {
		slugs = append(slugs, s.Admin.Finish("submissionCreate", M{"modelRepo": smolLM2Medium, "rewardRepo": ranking}))
	}
	const turns = 24
	user, took := &chatter{server: s, texts: messages(t)}, make([]time.Duration, 2)
	for turn := range turns {
		user.ask()
		var text string
		for _, i := range []int{turn % 2, 1 - turn%2} {
			reply, elapsed := user.hear(slugs[i])
			text, took[i] = reply, took[i]+elapsed
		}
		user.c = saying(user.c, prompt.Bot, text)
	}
	t.Logf("%d turns of 3 chats: %s by likelihood, %s by the learned reward, which adds %.1f%%",
		turns, (took[0] / turns).Round(time.Millisecond), (took[1] / turns).Round(time.Millisecond), 100*(took[1].Seconds()/took[0].Seconds()-1))
	assert.LessOrEqual(t, took[1], took[0]*5/4)
}
