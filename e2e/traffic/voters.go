package traffic

import (
	"fmt"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
)

var outcomes = []string{"A", "A", "B", "B", "TIE", "BOTH_BAD"}

// Residents deploys tiny models, so that there is always someone to battle.
func Residents(s *harness.Server, n int) (slugs []string) {
	for i := range n {
		repo := fmt.Sprint("acme/resident-", i)
		s.AddModel(repo, modeltest.Options{Seed: uint64(i)})
		slugs = append(slugs, s.Admin.Deploy(repo))
	}
	return slugs
}

// Endpoints is Residents for a server that runs no models. One stand-in answers for all of them.
func Endpoints(s *harness.Server, n int) (slugs []string) {
	standIn := s.Contestants()
	for i := range n {
		slugs = append(slugs, standIn.Add(fmt.Sprint("remote-", i), 1000))
	}
	return slugs
}

// Voters adds users of one new frontend, who open battles and vote on them.
func (tr *Traffic) Voters(s *harness.Server, n int) {
	key := s.Account(fmt.Sprint("frontend-", tr.seed), "FRONTEND").Key
	for i := range n {
		tr.repeat(key, func(u *user, round int) bool {
			return u.vote(fmt.Sprintf("voter-%d-%d", i, round/20), fmt.Sprint("battle-", round))
		})
	}
}

func (u *user) vote(voter, key string) bool {
	opened, ok := u.mutate("battleCreate", object{"voter": voter, "idempotencyKey": key, "conversation": harness.Conversation("hello"), "tags": []string{key}}, "battle { id }")
	if !ok {
		return false
	}
	id, outcome := opened.Get("battle.id").String(), outcomes[u.random.IntN(len(outcomes))]
	u.note(func(r *Record) { r.Battles = append(r.Battles, id) })
	u.dawdle(10 * time.Millisecond)
	voted, ok := u.mutate("battleVote", object{"voter": voter, "battle": id, "outcome": outcome}, "battle { submissionA { id } submissionB { id } }")
	if ok {
		vote := fmt.Sprint(id, " ", voted.Get("battle.submissionA.id"), " ", voted.Get("battle.submissionB.id"), " ", outcome)
		u.note(func(r *Record) { r.Votes = append(r.Votes, vote) })
	}
	return ok
}

// Chatter adds a user of a new frontend, whose chats are recorded. They ask again once, and like that reply.
func (tr *Traffic) Chatter(s *harness.Server, slug string) {
	tr.repeat(s.Account(fmt.Sprint("chat-app-", tr.seed), "FRONTEND").Key, func(u *user, round int) bool {
		voter := fmt.Sprint("chatter-", round/20)
		input := object{"submission": slug, "conversation": harness.Conversation("hello"), "record": true, "voter": voter}
		var id string
		for range 2 {
			// A battle draws another model when an engine is killed, and a chat cannot.
			answer, ok := u.mutate("chat", input, "reply { id }", "ENGINE_FAILED")
			id = answer.Get("reply.id").String()
			if id == "" {
				return ok
			}
			input["retries"] = id
		}
		_, ok := u.mutate("replyFeedback", object{"reply": id, "voter": voter, "signal": "LIKE"}, "")
		if ok {
			u.note(func(r *Record) { r.Likes = append(r.Likes, id) })
		}
		u.dawdle(200 * time.Millisecond)
		return ok
	})
}

// Spectator adds a user without a key, who watches the leaderboard.
func (tr *Traffic) Spectator() {
	tr.join("", func(u *user) {
		u.listen(tr.shift, "subscription { leaderboard(first: 20) { edges { node { rank rating { value } submission { slug } } } } }", nil, func(gjson.Result) bool {
			u.note(func(r *Record) { r.Boards++ })
			return false
		})
	})
}
