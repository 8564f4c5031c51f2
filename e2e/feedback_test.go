package e2e_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tiltyard/tiltyard/e2e/harness"
)

func TestReferenceOperationsOfFeedbackRunAsWritten(t *testing.T) {
	t.Parallel()
	operations := operationsIn(t, harness.Reference(t, "operations-learning.graphql"))
	s := harness.Start(t, "--runtime=none")
	slug, app := s.Contestants().Add("baker", 1000), s.Account("app", "FRONTEND")
	chat := func(variables M) string {
		variables["slug"], variables["conversation"], variables["voter"] = slug, harness.Conversation("hello"), "ann"
		return app.Do(operations["ChatRecorded"], variables).Get("chat.reply.id").String()
	}

	kept := chat(M{"retries": chat(M{"tags": []string{"lang:en"}})})
	last := chat(M{"follows": kept})
	for _, feedback := range []M{{"reply": kept, "signal": "LIKE"}, {"reply": last, "signal": "DISLIKE"}, {"reply": last, "signal": "EDIT", "text": "Hello."}} {
		feedback["voter"] = "ann"
		assert.Equal(t, "[]", app.Do(operations["ReplyFeedback"], feedback).Get("replyFeedback.userErrors").Raw)
	}

	replies := app.Do("{ recordedReplies { edges { node { retried continued liked disliked edited } } } }", nil)
	assert.Equal(t, "[[false,false,false,true,true],[false,true,true,false,false],[true,false,false,false,false]]", replies.Get("recordedReplies.edges.#.node.@values").Raw)
}
