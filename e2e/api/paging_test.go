package api_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
)

// selections returns one selection for each path of at most depth edges from a type, ending in all its scalars.
func selections(schema *ast.Schema, of *ast.Definition, depth int) []string {
	var scalars string
	var all []string
	for _, field := range of.Fields {
		switch target := schema.Types[field.Type.Name()]; {
		case target.IsLeafType():
			scalars += " " + field.Name
		case depth > 0:
			for _, inner := range selections(schema, target, depth-1) {
				all = append(all, field.Name+" { "+inner+" }")
			}
		}
	}
	return append(all, "__typename"+scalars)
}

func TestAPageOf50WithItsEdgesTakesAFixedNumberOfStatements(t *testing.T) {
	t.Parallel()
	const rows, most = 50, 12
	s := harness.Start(t, "--log-format=json", "--max-live=0", "--max-comparisons=100", "--safety-samples=1", "--measure=safety", "--max-open-battles=100")
	s.AddModel("acme/tiny", modeltest.Options{})
	s.Receiver("ALIAS_MOVED")
	var slugs []string
	var battles strings.Builder
	parts := []M{{"bytes": 2, "sha256": strings.Repeat("0", 64)}}
	files := []M{{"name": "config.json", "parts": parts}, {"name": "model.safetensors", "parts": parts}}
	for i := range rows {
		dev := s.Developer(fmt.Sprint("dev-", i))
		dev.Mutate("uploadCreate", M{"name": "folder", "files": files}, "")
		slug := dev.Finish("submissionCreate", M{"modelRepo": "acme/tiny", "generationParams": M{"bestOf": 1, "maxOutputTokens": 2}})
		s.Admin.Mutate("aliasSet", M{"name": fmt.Sprint("alias-", i), "submission": slug}, "")
		s.Admin.Mutate("aliasSet", M{"name": "alias-0", "submission": slug}, "")
		slugs = append(slugs, slug)
		fmt.Fprintln(&battles, encode(M{"model_a": fmt.Sprint("imported-", i), "model_b": fmt.Sprint("imported-", (i+1)%rows), "winner": "tie"}))
	}
	for i := range rows {
		a, b := slugs[i], slugs[(i+1)%rows]
		s.Admin.Mutate("comparisonCreate", M{"submissions": []string{a, b}, "numConversations": 1, "judge": "OWNER"}, "")
		s.Admin.Do(`mutation($a: String!, $b: String!) { abTestCreate(input: {a: $a, b: $b}) { abTest { id } } }`, M{"a": a, "b": b})
		s.Admin.Battle("idle", "hello")
		s.Admin.BeginTraining(M{"name": fmt.Sprint("taste-", i), "backbone": "none", "pairsFile": s.Admin.UploadPairs(harness.LongerPairs())})
		s.Admin.Record(a, fmt.Sprint("voter-", i), harness.Conversation("hello"), nil)
	}
	for i := 0; i+16 <= rows; i += 16 {
		s.Admin.Finish("blendCreate", M{"members": slugs[i : i+16]})
	}
	s.Admin.Play(rows)
	s.Admin.Fetch("POST", "/battles/import", battles.String())
	harness.Until(t, "the board is full", func() bool { return len(s.Admin.Leaderboard("")) > rows })
	harness.Until(t, "each comparison awaits a vote", func() bool {
		return len(s.Admin.Do("{ comparisons { edges { node { nextMatch { id } } } } }", nil).Get("comparisons.edges.#.node.nextMatch.id").Array()) == rows
	})

	schema, asked := committedSchema(t), map[string]string{}
	for _, field := range schema.Query.Fields {
		item, list, page := schema.Types[field.Type.Name()], field.Name+" { %s }", field.Name
		switch edges := item.Fields.ForName("edges"); {
		case field.Name == "openBattles":
			list = `openBattles(voter: "idle") { %s }`
		case field.Name == "aliasHistory":
			list = `aliasHistory(name: "alias-0") { %s }`
		case field.Name == "submissions":
			item, list, page = schema.Types["Submission"], "submissions(first: 50, where: {kindIn: [BASIC, BLEND]}) { totalCount edges { node { %s } } }", "submissions.edges"
		case field.Name == "usage":
			item, list, page = schema.Types["Usage"], "usage(first: 50, by: [DAY, SUBMISSION, DEVELOPER]) { edges { node { %s } } }", "usage.edges"
		case edges != nil:
			item = schema.Types[schema.Types[edges.Type.Name()].Fields.ForName("node").Type.Name()]
			list, page = field.Name+"(first: 50) { edges { node { %s } } }", field.Name+".edges"
		case field.Type.Elem == nil:
			continue
		}
		for _, selection := range selections(schema, item, 2) {
			id, query := fmt.Sprintf("request-%d", len(asked)), "{ "+fmt.Sprintf(list, selection)+" }"
			answer := s.Admin.Fetch("POST", "/graphql", encode(M{"query": query}), "X-Request-Id", id)
			require.Empty(t, answer.Get("errors").Raw, query)
			// Fifty of these would need fifty engines, cards or files, or are more than a server may have.
			if !slices.Contains([]string{"deployments", "devices", "battleImports", "webhooks"}, field.Name) {
				require.EqualValues(t, rows, answer.Get("data."+page+".#").Int(), query)
			}
			asked[id] = query
		}
	}

	s.Stop()
	for line := range strings.Lines(s.Log()) {
		entry := gjson.Parse(line)
		if query, ok := asked[entry.Get("request").String()]; ok {
			assert.Positive(t, entry.Get("statements").Int())
			assert.LessOrEqual(t, entry.Get("statements").Int(), int64(most), "%.140s", query)
			delete(asked, entry.Get("request").String())
		}
	}
	assert.Empty(t, asked)
}

func TestCursorsWalkEveryOrderAndFitNoOther(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, "--runtime=none")
	for _, name := range []string{"cedar", "alder", "elm", "birch", "dogwood"} {
		greeter(t, s, name)
	}
	const page = `query($first: Int, $after: Cursor, $order: SubmissionOrder) {
		submissions(first: $first, after: $after, orderBy: $order) { edges { node { slug } } pageInfo { endCursor hasNextPage } }
	}`
	orders := []M{nil}
	for _, field := range committedSchema(t).Types["SubmissionOrderField"].EnumValues {
		orders = append(orders, M{"field": field.Name, "direction": "DESC"})
	}
	for i, order := range orders {
		var walked []string
		var after any
		for more := true; more; {
			got := s.Admin.Do(page, M{"first": 2, "after": after, "order": order}).Get("submissions")
			walked = append(walked, harness.Strings(got.Get("edges.#.node.slug"))...)
			after, more = got.Get("pageInfo.endCursor").String(), got.Get("pageInfo.hasNextPage").Bool()
		}
		assert.Equal(t, harness.Strings(s.Admin.Do(page, M{"order": order}).Get("submissions.edges.#.node.slug")), walked)
		assert.Len(t, walked, 5)
		refusedFor(t, s.Admin.Try(page, M{"after": after, "order": orders[(i+1)%len(orders)]}), "INVALID_INPUT", "same order")
	}

	// Events that are read for a whole page are those that each run has alone.
	runs := s.Admin.Do("{ runs { edges { node { id events { cursor } two: events(first: 2) { cursor } } } } }", nil).Get("runs.edges.#.node").Array()
	require.Len(t, runs, 5)
	for _, run := range runs {
		var cursors []string
		for _, e := range s.Admin.Events(run.Get("id").String(), "").All() {
			cursors = append(cursors, e.Get("cursor").String())
		}
		assert.Equal(t, cursors, harness.Strings(run.Get("events.#.cursor")))
		assert.Equal(t, cursors[:2], harness.Strings(run.Get("two.#.cursor")))
	}
}
