// Package traffic plays voters, developers and subscribers against servers that come and go. It notes what
// the servers acknowledge, and checks afterwards that they have kept their word.
//
// Its users behave as good clients do: they send a request again until it is answered, and never after that.
package traffic

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tiltyard/tiltyard/e2e/harness"
)

type object = harness.M

const retryPause = 25 * time.Millisecond

// passing holds the codes after which a client tries again.
var passing = []string{"UNAVAILABLE", "OVERLOADED", "TIMEOUT", "STORAGE_FAILED"}

// Traffic is a crowd of users.
type Traffic struct {
	t    testing.TB
	seed uint64
	// life ends with Abandon, and shift with Finish.
	life, shift    context.Context
	abandon, leave context.CancelFunc
	users          sync.WaitGroup
	// stages offers each stage that a subscriber has just seen begin.
	stages chan string

	mu      sync.Mutex
	servers map[*harness.Server]string
	joined  uint64
	record  Record
}

// New returns a crowd with no users yet. The seed fixes each user's choices, but not their timing.
func New(t testing.TB, seed uint64, servers ...*harness.Server) *Traffic {
	tr := &Traffic{t: t, seed: seed, stages: make(chan string), servers: map[*harness.Server]string{}}
	tr.life, tr.abandon = context.WithCancel(t.Context())
	tr.shift, tr.leave = context.WithCancel(tr.life)
	for _, s := range servers {
		tr.Up(s)
	}
	t.Cleanup(func() { tr.Abandon() })
	return tr
}

// Up sends requests to a server that has started.
func (tr *Traffic) Up(s *harness.Server) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.servers[s] = s.URL
}

// Down sends no more to it, since another program may take its port.
func (tr *Traffic) Down(s *harness.Server) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	delete(tr.servers, s)
}

// Finish lets every user complete what they have begun.
func (tr *Traffic) Finish() Record {
	tr.t.Helper()
	tr.leave()
	gone := make(chan struct{})
	go func() {
		tr.users.Wait()
		close(gone)
	}()
	harness.Receive(tr.t, gone)
	return tr.Record()
}

// Abandon makes the users give up once their present requests have ended.
func (tr *Traffic) Abandon() Record {
	tr.abandon()
	tr.users.Wait()
	return tr.Record()
}

// A user is one goroutine with one key.
type user struct {
	*Traffic
	key    string
	random *rand.Rand
}

func (tr *Traffic) join(key string, do func(*user)) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.joined++
	u := &user{Traffic: tr, key: key, random: rand.New(rand.NewPCG(tr.seed, tr.joined))}
	tr.users.Go(func() { do(u) })
}

// repeat adds a user who does one round after another. A round that reports false is their last.
func (tr *Traffic) repeat(key string, round func(u *user, n int) bool) {
	tr.join(key, func(u *user) {
		for n := 0; tr.shift.Err() == nil && round(u, n); n++ {
			u.dawdle(10 * time.Millisecond)
		}
	})
}

func (u *user) oneIn(n int) bool { return u.random.IntN(n) == 0 }

func (u *user) dawdle(most time.Duration) { time.Sleep(time.Duration(u.random.Int64N(int64(most)))) }

// persist calls attempt on one server after another until it reports true, or the users give up.
func (u *user) persist(attempt func(*harness.Client) bool) bool {
	for ; u.life.Err() == nil; time.Sleep(retryPause) {
		if url := u.anyServer(); url != "" && attempt(harness.ClientAt(u.t, url, u.key)) {
			return true
		}
	}
	return false
}

func (tr *Traffic) anyServer() (url string) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	for _, url = range tr.servers {
		if rand.IntN(2) == 0 {
			break
		}
	}
	return url
}

// ask returns the field "result" of the answer. Any error that does not pass, or is not expected, fails the test.
func (u *user) ask(query string, variables object, expected ...string) (result gjson.Result, ok bool) {
	answered := u.persist(func(c *harness.Client) bool {
		response, err := c.Post(query, variables)
		problem := response.Get("errors.0.extensions.code").String() + response.Get("data.result.userErrors.0.code").String()
		if err != nil || (slices.Contains(passing, problem) && !slices.Contains(expected, problem)) {
			u.note(func(r *Record) { r.Retries++ })
			return false
		}
		result = response.Get("data.result")
		if ok = slices.Contains(expected, problem) || (problem == "" && result.Exists() && !response.Get("errors").Exists()); !ok {
			u.t.Errorf("%s\nwith %v\nwas answered %s", query, variables, response.Raw)
		}
		return true
	})
	return result, answered && ok
}

func (u *user) mutate(name string, input object, selection string, expected ...string) (gjson.Result, bool) {
	return u.ask(harness.Mutation(name, selection), object{"input": input}, expected...)
}

// listen passes on a subscription's values until receive reports true. After a break it subscribes
// again, with the variables as they are by then.
func (u *user) listen(ctx context.Context, query string, variables object, receive func(gjson.Result) bool) bool {
	open := (*harness.Client).Dial
	if u.oneIn(2) {
		open = (*harness.Client).DialSSE
	}
	done := false
	u.persist(func(c *harness.Client) bool {
		stream, err := open(c, query, variables)
		if err != nil {
			return ctx.Err() != nil
		}
		defer stream.Close()
		defer context.AfterFunc(ctx, stream.Close)()
		for response := range stream.Responses {
			if problems := response.Get("errors"); problems.Exists() {
				if slices.Contains(passing, problems.Get("0.extensions.code").String()) {
					break
				}
				u.t.Errorf("%s\nwith %v\nbrought %s", query, variables, response.Raw)
				return true
			}
			if done = receive(response.Get("data.*")); done {
				return true
			}
		}
		u.note(func(r *Record) { r.Breaks++ })
		return ctx.Err() != nil
	})
	return done
}
