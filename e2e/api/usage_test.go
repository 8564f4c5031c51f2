package api_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
)

func TestUsageCountsForWhoeverAskedAndOutlastsAStop(t *testing.T) {
	t.Parallel()
	// No interval ends, so only a query or a stop stores what was counted.
	s := harness.Start(t, "--sweep-interval=1h")
	s.AddModel("acme/tiny", modeltest.Options{})
	ada, bob, app := s.Member("ada", "red"), s.Member("bob", "red"), s.Account("app", "FRONTEND")
	slug := ada.Finish("submissionCreate", M{"modelRepo": "acme/tiny", "generationParams": M{"bestOf": 4, "maxOutputTokens": 6}})
	rival := ada.Deploy("acme/tiny")
	used := func(uid string) gjson.Result {
		return s.Admin.Do(`query($where: UsageFilter) { usage(by: [SUBMISSION, DEVELOPER], where: $where) {
			edges { node { submission { slug } developer { uid } replies inputTokens outputTokens engineSeconds } }
		} }`, M{"where": M{"developer": uid, "submission": slug}}).Get("usage.edges.0.node")
	}
	assert.EqualValues(t, 5, used("ada").Get("replies").Int(), "the stress check")

	reply := app.Token("ann").Mutate("chat", M{"submission": slug, "conversation": harness.Conversation("hello"), "seed": 1}, "reply { inputTokens outputTokens }")
	chat := used("app")
	assert.Equal(t, `["acme-tiny_v1","app",1]`, chat.Get("[submission.slug,developer.uid,replies]").Raw)
	assert.Equal(t, reply.Get("reply.inputTokens").Int(), chat.Get("inputTokens").Int())
	assert.Greater(t, chat.Get("outputTokens").Int(), reply.Get("reply.outputTokens").Int(), "all candidates count")
	assert.Positive(t, chat.Get("engineSeconds").Float())

	app.Battle("ann", "hello")
	compared := M{"submissions": []string{slug, rival}, "numConversations": 3, "judge": "OWNER"}
	bob.Succeeds(bob.Mutate("comparisonCreate", compared, "comparison { run { id } }").Get("comparison.run.id").String())
	s.Stop()
	s.Start()
	assert.Equal(t, []int64{2, 3}, []int64{used("app").Get("replies").Int(), used("bob").Get("replies").Int()})
}
