package arena_test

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
	"github.com/tiltyard/tiltyard/graph"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
)

// A walker writes queries that read every field of the schema, with every argument, filter and order.
type walker struct {
	t      *testing.T
	schema *ast.Schema
	// slugs and ids are the values for arguments of type String and ID.
	slugs, ids []string
}

// selection follows each edge once, down to the depth given, and reads all leaves wherever it comes.
func (w *walker) selection(name string, depth int, followed map[string]bool) string {
	definition := w.schema.Types[name]
	if definition.IsLeafType() {
		return ""
	}
	parts := []string{"__typename"}
	if definition.IsAbstractType() {
		for _, possible := range w.schema.GetPossibleTypes(definition) {
			parts = append(parts, "... on "+possible.Name+w.selection(possible.Name, depth, followed))
		}
		return "{" + strings.Join(parts, " ") + "}"
	}
	for _, field := range definition.Fields {
		if edge := name + "_" + field.Name; w.schema.Types[field.Type.Name()].IsLeafType() || depth > 0 && !followed[edge] {
			followed[edge] = true
			parts = append(parts, edge+":"+field.Name+w.selection(field.Type.Name(), depth-1, followed))
		}
	}
	return "{" + strings.Join(parts, " ") + "}"
}

// literals returns values to try for an input.
func (w *walker) literals(of *ast.Type) (values []string) {
	quoted := func(texts []string) []string { return strings.Fields(strings.Trim(fmt.Sprintf("%q", texts), "[]")) }
	switch definition := w.schema.Types[of.Name()]; definition.Kind {
	case ast.Enum:
		for _, value := range definition.EnumValues {
			values = append(values, value.Name)
		}
		return values
	case ast.InputObject:
		inputs := ast.ArgumentDefinitionList{}
		for _, field := range definition.Fields {
			if field.Type.Name() != definition.Name {
				inputs = append(inputs, &ast.ArgumentDefinition{Name: field.Name, Type: field.Type, DefaultValue: field.DefaultValue})
			}
		}
		for _, variant := range w.variants(inputs) {
			values = append(values, "{"+variant+"}")
		}
		return values
	}
	values, known := map[string][]string{
		"String": quoted(w.slugs), "ID": quoted(w.ids), "Boolean": {"true", "false"}, "Int": {"1"}, "Int64": {"1"}, "Float": {"0.5"},
		"Time": {`"2020-01-01T00:00:00Z"`}, "Date": {`"2020-01-01"`}, "Cursor": nil,
	}[of.Name()]
	require.True(w.t, known, "the walker has no value for %s", of.Name())
	return values
}

// variants gives each input each of its values in turn, and the other required ones their first.
func (w *walker) variants(inputs ast.ArgumentDefinitionList) []string {
	with := func(varied *ast.ArgumentDefinition, value string) (written string) {
		for _, input := range inputs {
			if input == varied {
				written += input.Name + ":" + value + " "
			} else if input.Type.NonNull && input.DefaultValue == nil {
				written += input.Name + ":" + w.literals(input.Type)[0] + " "
			}
		}
		return written
	}
	all := []string{with(nil, "")}
	for _, input := range inputs {
		for _, value := range w.literals(input.Type) {
			all = append(all, with(input, value))
		}
	}
	return all
}

// queries goes deep with required arguments alone, and less deep with each filter and order.
func (w *walker) queries() (queries []string) {
	for _, field := range w.schema.Query.Fields {
		if strings.HasPrefix(field.Name, "__") {
			continue
		}
		for _, arguments := range w.variants(field.Arguments) {
			depth := 12
			if strings.Contains(arguments, "{") {
				depth = 3
			}
			if arguments != "" {
				arguments = "(" + arguments + ")"
			}
			queries = append(queries, "{"+field.Name+arguments+w.selection(field.Type.Name(), depth, map[string]bool{})+"}")
		}
	}
	return queries
}

// blinded is what an open battle may show: its own id and times, and the two replies.
func blinded(battle gjson.Result) (rest M) {
	rest, _ = battle.Value().(M)
	for _, field := range []string{"id", "createdAt", "expiresAt", "replyA", "replyB"} {
		delete(rest, "Battle_"+field)
	}
	return rest
}

// Opening battles must change nothing that anyone but an admin can read, and all open battles must look alike.
func TestNothingInTheSchemaTellsWhoIsInAnOpenBattle(t *testing.T) {
	t.Parallel()
	s := start(t, "--max-aliases=5000", "--max-fields=5000", "--ab-test-share=0.2", "--max-open-battles=0", "--board-interval=10ms")
	s.AddModel("acme/model", modeltest.Options{})
	dev, rival, app := s.Developer("dev"), s.Developer("rival"), s.Account("app", "FRONTEND")
	voter := s.Client(app.Mutate("voterTokenCreate", M{"voter": "ann"}, "token").Get("token").String())
	slugs := []string{dev.Deploy("acme/model"), rival.Deploy("acme/model"), dev.Deploy("acme/model")}
	slugs = append(slugs, dev.Finish("blendCreate", M{"members": []string{slugs[0], slugs[2]}}))
	ids := []string{createTest(s, M{"a": slugs[0], "b": slugs[1]}), compare(dev, M{"submissions": []string{slugs[0], slugs[2]}, "numConversations": 1}).Get("id").String()}
	own := dev.Submission(slugs[0], "id runs { id } holds { artifact { id } }")
	ids = append(ids, harness.Strings(own.Get("[id,runs.0.id,holds.0.artifact.id]"))...)
	app.Play(12)
	harness.Until(t, "the ratings are saved", func() bool {
		return !slices.ContainsFunc(slugs, func(slug string) bool {
			sub := app.Submission(slug, "numBattles ratingHistory { battles }")
			return sub.Get("numBattles").Int() != sub.Get("ratingHistory.@reverse.0.battles").Int()
		})
	})

	w := &walker{t, graph.NewExecutableSchema(graph.Config{}).Schema(), slugs, ids}
	viewers, queries := map[string]*harness.Client{"a voter": voter, "a frontend": app, "a developer": dev}, w.queries()
	read := func() map[string]string {
		answers := map[string]string{}
		for name, c := range viewers {
			for _, query := range queries {
				// It lists the viewer's own open battles, which are compared below.
				if !strings.HasPrefix(query, "{openBattles") {
					response := c.Try(query, nil)
					require.NotRegexp(t, "GRAPHQL_|INTERNAL|LIMIT_EXCEEDED", response.Get("errors").Raw, query)
					question, _, _ := strings.Cut(query, "{__typename")
					answers[name+" asks "+question] = response.Raw
				}
			}
		}
		return answers
	}
	var subscriptions []string
	for _, field := range w.schema.Subscription.Fields {
		subscriptions = append(subscriptions, field.Name)
	}
	// Of these, runEvents ends with its run and chatStream with its reply. The others stay open below.
	require.ElementsMatch(t, []string{"leaderboard", "submissionStatus", "runUpdates", "runEvents", "chatStream", "experiment"}, subscriptions)
	before := read()
	streams := []*harness.Stream{
		dev.Subscribe("subscription { leaderboard { totalCount } }", nil),
		dev.Subscribe(`subscription($slug: String!) { submissionStatus(slug: $slug) { status } }`, M{"slug": slugs[2]}),
		dev.Subscribe(`subscription($id: ID!) { experiment(id: $id)`+w.selection("Experiment", 2, map[string]bool{})+` }`, M{"id": ids[0]}),
	}
	for _, stream := range streams {
		stream.Next()
	}
	streams = append(streams, dev.Subscribe("subscription { runUpdates { id } }", nil))

	type opened struct {
		by     *harness.Client
		battle gjson.Result
	}
	var battles []opened
	whole := w.selection("Battle", 12, map[string]bool{})
	for n := range 16 {
		c := []*harness.Client{voter, dev}[n%2]
		created := c.Mutate("battleCreate", M{"conversation": harness.Conversation("hello"), "shareable": true}, "battle"+whole).Get("battle")
		battles = append(battles, opened{c, created})
		assert.Equal(t, blinded(battles[0].battle), blinded(created))
		assert.NotContains(t, created.Raw, "acme")
	}

	for question, answer := range read() {
		assert.Equal(t, before[question], answer, question)
	}
	t.Logf("%d answers are unchanged", len(before))
	for _, stream := range streams {
		select {
		case event := <-stream.Responses:
			t.Errorf("opening battles sent %s", event.Raw)
		default:
		}
	}
	for _, b := range battles {
		id := M{"id": b.battle.Get("Battle_id").String()}
		for _, c := range []*harness.Client{voter, dev, rival} {
			data, want := c.Do(`query($id: ID!) { battle(id: $id)`+whole+` node(id: $id) { ... on Battle`+whole+` } }`, id), "null"
			if c == b.by {
				want = b.battle.Raw
				assert.Contains(t, c.Do("{ openBattles"+whole+"}", nil).Raw, want)
			}
			assert.Equal(t, []string{want, want}, []string{data.Get("battle").Raw, data.Get("node").Raw})
		}
	}

	// What an owner may do does not depend on open battles either.
	dev.Finish("submissionTeardown", M{"submission": slugs[3]})
	pairs := map[string]bool{}
	for _, b := range battles {
		voted := b.by.Mutate("battleVote", M{"battle": b.battle.Get("Battle_id").String(), "outcome": "TIE"}, harness.BattleFields)
		pairs[voted.Get("battle.[submissionA.slug,submissionB.slug]").Raw] = true
	}
	assert.Greater(t, len(pairs), 2, "the battles that looked alike were not alike")
	assert.NotEqual(t, before, read(), "the walk notices what votes change")
}
