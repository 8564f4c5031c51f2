package e2e_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/formatter"
	"github.com/vektah/gqlparser/v2/parser"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/serving/remote/remotetest"
)

// operationsIn returns each operation of a file as a document of its own, by name.
func operationsIn(t *testing.T, path string) map[string]string {
	source, err := os.ReadFile(path)
	require.NoError(t, err)
	document, err := parser.ParseQuery(&ast.Source{Input: string(source)})
	require.NoError(t, err)
	documents := map[string]string{}
	for _, operation := range document.Operations {
		var text strings.Builder
		out := formatter.NewFormatter(&text)
		out.FormatQueryDocument(&ast.QueryDocument{Operations: ast.OperationList{operation}})
		if strings.Contains(text.String(), "...") {
			out.FormatQueryDocument(&ast.QueryDocument{Fragments: document.Fragments})
		}
		documents[operation.Name] = text.String()
	}
	return documents
}

func TestReferenceOperationsRunAsWritten(t *testing.T) {
	t.Parallel()
	operations := operationsIn(t, harness.Reference(t, "operations.graphql"))
	s := harness.Start(t, "--measure=safety,profile", "--safety-samples=4", "--profile-concurrency=2", "--profile-samples=4")
	s.AddModel("acme/model", modeltest.Options{})
	ran := map[string]bool{}
	do := func(c *harness.Client, name string, variables M) gjson.Result {
		ran[name] = true
		result := c.Do(operations[name], variables).Get("@values.0")
		require.Empty(t, result.Get("userErrors").Array(), name)
		return result
	}

	dev := s.Client(do(s.Admin, "DeveloperCreate", M{"uid": "dev"}).Get("apiKey").String())
	assert.JSONEq(t, `{"uid": "dev", "role": "DEVELOPER"}`, do(dev, "Viewer", nil).Raw)

	created := do(dev, "SubmissionCreate", M{"input": M{"modelRepo": "acme/model", "generationParams": harness.Quick()}})
	slug, run := created.Get("submission.slug").String(), created.Get("run.id").String()
	ran["RunEvents"] = true
	for _, stream := range []*harness.Stream{dev.Subscribe(operations["RunEvents"], M{"run": run}), dev.SubscribeSSE(operations["RunEvents"], M{"run": run})} {
		events := stream.All()
		assert.Equal(t, "RUN_FINISHED", events[len(events)-1].Get("kind").String())
	}
	assert.Equal(t, "SUCCEEDED", do(dev, "Run", M{"id": run}).Get("status").String())
	for _, child := range harness.Strings(dev.Run(run).Get("children.#.id")) {
		dev.Succeeds(child)
	}
	measured := do(dev, "Measurements", M{"slug": slug})
	assert.EqualValues(t, 4, measured.Get("familyFriendly.samples").Int())
	assert.NotEmpty(t, measured.Get("profile.latencies").Array())
	conversation := harness.Conversation("hello")
	assert.Len(t, do(dev, "Chat", M{"slug": slug, "conversation": conversation, "seed": 1}).Get("reply.candidates").Array(), 2)

	remote := remotetest.New(t, remotetest.Say("Good day."))
	s.Admin.Succeeds(do(s.Admin, "EndpointCreate", M{"name": "far", "url": remote.URL, "model": remotetest.Model}).Get("run.id").String())
	battle := do(s.Admin, "BattleCreate", M{"voter": "ann", "conversation": conversation}).Get("battle")
	assert.Equal(t, "[null,null]", battle.Get("[submissionA,submissionB]").Raw)
	voted := do(s.Admin, "BattleVote", M{"battle": battle.Get("id").String(), "voter": "ann", "outcome": "A"}).Get("battle")
	var board gjson.Result
	harness.Until(t, "both are rated", func() bool {
		board = do(s.Client(""), "Leaderboard", nil)
		return len(board.Get("edges").Array()) == 2
	})
	assert.Equal(t, voted.Get("submissionA.slug").String(), board.Get("edges.0.node.submission.slug").String())
	assert.EqualValues(t, 1, do(dev, "Submission", M{"slug": slug}).Get("numBattles").Int())

	dev.Succeeds(do(dev, "SubmissionResubmit", M{"slug": slug, "params": M{"bestOf": 1}}).Get("run.id").String())
	dev.Succeeds(do(dev, "SubmissionTeardown", M{"slug": slug}).Get("run.id").String())
	assert.Equal(t, "TORNDOWN", dev.Status(slug))
	assert.Len(t, ran, len(operations))
}
