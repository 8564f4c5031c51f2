package api_test

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/tiltyard/tiltyard/e2e/harness"
)

// A rule's outcomes are those of these callers, in this order:
//
//	'+'  it works, or the object is shown
//	'-'  there seems to be no such object: null, an empty list or NOT_FOUND
//	'U'  UNAUTHENTICATED
//	'F'  FORBIDDEN
//	'I'  INVALID_INPUT: an app must name its voter
//	'S'  INVALID_STATE: it is allowed, but not possible on one machine
var callers = []string{"nobody", "visitor", "bob", "ann", "app", "stranger", "owner", "admin"}

// A rule is one request with what each caller gets. ann and bob hold tokens of the frontend app.
// stranger and owner are developers of two teams. What a request names is owner's, and a battle is ann's.
type rule struct {
	outcomes string
	// request is a GraphQL field with its selection, or an HTTP method, path and body. A word in angle
	// brackets stands for an object of the world. The first value selected must not be null or empty.
	request string
}

const hello = `conversation: {messages: [{sender: USER, text: "hello"}]}`

var access = map[string][]rule{
	"Query.server":          {{"++++++++", `server { version }`}},
	"Query.formatterPreset": {{"++++++++", `formatterPreset(preset: CHATML) { botTemplate }`}},
	"Query.viewer":          {{"-+++++++", `viewer { uid }`}, {"----++++", `viewer { developer { keys { id } } }`}},
	"Query.developer": {
		{"++++++++", `developer(uid: "owner") { uid }`},
		{"------++", `developer(uid: "owner") { keys { id } }`},
		{"----+--+", `developer(uid: "app") { role }`},
		{"------++", `developer(uid: "owner") { team }`},
	},
	"Query.developers": {{"UFFFFFF+", `developers { edges { cursor } }`}},
	"Query.submission": {
		{"++++++++", `submission(slug: "<public>") { slug }`},
		{"------++", `submission(slug: "<private>") { slug }`},
		{"----++++", `submission(slug: "<public>") { segments { tag } }`},
		{"------++", `submission(slug: "<public>") { formatter { botTemplate } }`},
		{"------++", `submission(slug: "<public>") { runs { events { kind } } }`},
		{"++++++++", `submission(slug: "<public>") { feedback { numReplies } }`},
		{"----+-++", `submission(slug: "<public>") { feedbackSegments { tag } }`},
		{"------++", `submission(slug: "<public>") { statusChanges { to } }`},
		{"-------+", `submission(slug: "<public>") { holds { artifact { deployment { manifest } } } }`},
		{"-------+", `submission(slug: "<public>") { holds { artifact { holders { count } } } }`},
	},
	"Query.submissions":   {{"++++++++", `submissions { edges { cursor } }`}, {"------++", `submissions(where: {private: true}) { edges { cursor } }`}},
	"Query.aliases":       {{"++++++++", `aliases { name }`}},
	"Query.aliasHistory":  {{"UFFFFFF+", `aliasHistory(name: "<new moved alias>") { number }`}},
	"Query.run":           {{"UFFFF-++", `run(id: "<run>") { id }`}},
	"Query.runs":          {{"UFFFF-++", `runs { edges { cursor } }`}},
	"Query.uploads":       {{"UFFFF-++", `uploads { edges { cursor } }`}},
	"Query.devices":       {{"UFFFFFF+", `devices { id }`}},
	"Query.deployments":   {{"UFFFFFF+", `deployments { edges { cursor } }`}},
	"Query.arena":         {{"++++++++", `arena { poolSize }`}},
	"Query.leaderboard":   {{"++++++++", `leaderboard { edges { cursor } }`}, {"UFFF++++", `leaderboard(tag: "depth:1") { edges { cursor } }`}},
	"Query.headToHead":    {{"++++++++", `headToHead(a: "<public>", b: "<rival>") { aWins }`}, {"------++", `headToHead(a: "<public>", b: "<private>") { aWins }`}},
	"Query.battle":        {{"U--++--+", `battle(id: "<battle>") { replyA }`}, {"U-------", `battle(id: "<battle>") { submissionA { slug } }`}, {"U--++-++", `battle(id: "<shared>") { replyA }`}},
	"Query.openBattles":   {{"UFF++FF-", `openBattles(voter: "ann") { id }`}},
	"Query.battles":       {{"UFFFF-++", `battles { edges { cursor } }`}, {"UFFF++++", `battles(opened: true) { __typename }`}},
	"Query.battleImports": {{"UFFFFFF+", `battleImports { id }`}},
	"Query.voters":        {{"UFFF+FF+", `voters { totalCount }`}, {"UFFFFFF+", `voters(where: {developer: "owner"}) { __typename }`}},
	"Query.abTest":        {{"UFFFF-++", `abTest(id: "<abTest>") { id }`}},
	"Query.abTests":       {{"UFFFF-++", `abTests { edges { cursor } }`}},
	"Query.experiment":    {{"UFFFF-++", `experiment(id: "<abTest>") { id }`}, {"UFFFF-++", `experiment(id: "<experiment>") { comparison { id } }`}},
	"Query.experiments":   {{"UFFFF-++", `experiments { edges { cursor } }`}},
	"Query.comparison":    {{"UFFFF-++", `comparison(id: "<comparison>") { id }`}},
	"Query.comparisons":   {{"UFFFF-++", `comparisons { edges { cursor } }`}},
	"Query.node":          {{"--------", `node(id: "sub_nothing") { id }`}},

	"Query.recordedReply": {
		{"U--++--+", `recordedReply(id: "<reply>") { text }`},
		{"U--++-++", `recordedReply(id: "<sharedReply>") { text }`},
		{"U--++--+", `recordedReply(id: "<sharedReply>") { voter }`},
	},
	"Query.recordedReplies": {{"U--++-++", `recordedReplies { edges { cursor } }`}, {"UFF++FF-", `recordedReplies(voter: "ann") { edges { cursor } }`}},
	"Node.RecordedReply":    {{"---++--+", `node(id: "<reply>") { ... on RecordedReply { id } }`}},
	"Mutation.replyFeedback": {
		{"U--+I---", `replyFeedback(input: {reply: "<reply>", signal: LIKE}) { reply { id } }`},
		{"UFF++FF-", `replyFeedback(input: {reply: "<reply>", voter: "ann", signal: LIKE}) { reply { id } }`},
	},
	"POST /v1/chat/completions/{id}/feedback": {{"UF-++---", `POST /v1/chat/completions/<reply>/feedback {"user": "ann", "signal": "like"}`}},

	"Query.reward":            {{"UFFFF-++", `reward(slug: "<reward>") { slug }`}},
	"Query.rewards":           {{"UFFFF-++", `rewards { edges { cursor } }`}},
	"Node.LearnedReward":      {{"------++", `node(id: "<rewardID>") { ... on LearnedReward { id } }`}},
	"Mutation.rewardTrain":    {{"UFFFF-+-", `rewardTrain(input: {name: "taste", backbone: "none", pairsFile: "<new pairs>"}) { run { id } }`}},
	"Mutation.rewardSchedule": {{"UFFFFFF+", `rewardSchedule(input: {reward: "<reward>"}) { reward { slug } }`}},
	"Mutation.rewardDelete":   {{"UFFFF-++", `rewardDelete(input: {reward: "<new reward>"}) { reward { slug } }`}},
	"POST /rewards/pairs":     {{"UFFFF+++", `POST /rewards/pairs {"prompt": "Hi", "chosen": "Hello!", "rejected": "What?"}`}},

	"Node.Developer":    {{"++++++++", `node(id: "<developerID>") { ... on Developer { id } }`}},
	"Node.ApiKey":       {{"------++", `node(id: "<key>") { ... on ApiKey { id } }`}, {"----+--+", `node(id: "<appKey>") { ... on ApiKey { id } }`}},
	"Node.Submission":   {{"++++++++", `node(id: "<publicID>") { ... on Submission { id } }`}, {"------++", `node(id: "<privateID>") { ... on Submission { id } }`}},
	"Node.PipelineRun":  {{"------++", `node(id: "<run>") { ... on PipelineRun { id } }`}},
	"Node.Artifact":     {{"------++", `node(id: "<artifact>") { ... on Artifact { id } }`}},
	"Node.Upload":       {{"------++", `node(id: "<upload>") { ... on Upload { id } }`}},
	"Node.Deployment":   {{"-------+", `node(id: "<deployment>") { ... on Deployment { id } }`}},
	"Node.Battle":       {{"---++--+", `node(id: "<battle>") { ... on Battle { id } }`}},
	"Node.BattleImport": {{"-------+", `node(id: "<import>") { ... on BattleImport { id } }`}},
	"Node.ABTest":       {{"------++", `node(id: "<abTest>") { ... on ABTest { id } }`}},
	"Node.Comparison":   {{"------++", `node(id: "<comparison>") { ... on Comparison { id } }`}},

	"Mutation.developerCreate":    {{"UFFFFFF+", `developerCreate(input: {uid: "newcomer"}) { apiKey }`}},
	"Mutation.apiKeyCreate":       {{"UFFF++++", `apiKeyCreate(input: {}) { apiKey }`}, {"UFFFFF++", `apiKeyCreate(input: {developer: "owner"}) { apiKey }`}},
	"Mutation.apiKeyRevoke":       {{"UFFF--++", `apiKeyRevoke(input: {key: "<new key>"}) { key { revokedAt } }`}},
	"Mutation.voterTokenCreate":   {{"UFFF+FF+", `voterTokenCreate(input: {voter: "ann"}) { token }`}},
	"Mutation.visitorTokenCreate": {{"++FF++++", `visitorTokenCreate { token }`}},
	"Mutation.chat": {
		{"UF++++++", `chat(input: {submission: "<public>", ` + hello + `}) { reply { inputTokens } }`},
		{"UF----++", `chat(input: {submission: "<public>", ` + hello + `}) { reply { modelInput } }`},
		{"UF----++", `chat(input: {submission: "<public>", ` + hello + `}) { reply { candidates { reward } } }`},
		{"UF++I+++", `chat(input: {submission: "<public>", record: true, ` + hello + `}) { reply { id } }`},
		{"UFF++FF-", `chat(input: {submission: "<public>", record: true, voter: "ann", retries: "<reply>", ` + hello + `}) { reply { id } }`},
		{"UF----++", `chat(input: {submission: "<private>", ` + hello + `}) { reply { inputTokens } }`},
	},
	"Mutation.submissionCreate":   {{"UFFFF+++", `submissionCreate(input: {modelRepo: "acme/tiny", private: true, generationParams: {bestOf: 1}}) { run { id } }`}},
	"Mutation.submissionCheck":    {{"UFFFF+++", `submissionCheck(input: {modelRepo: "acme/tiny"}) { report { modelInput } }`}},
	"Mutation.submissionResubmit": {{"UFFFFF++", `submissionResubmit(input: {submission: "<public>", private: true}) { run { id } }`}},
	"Mutation.submissionResubmitCheck": {
		{"UFFFFF++", `submissionResubmitCheck(input: {submission: "<public>"}) { report { modelInput } }`},
	},
	"Mutation.uploadCreate":         {{"UFFFF+++", `uploadCreate(input: {name: "empty", files: [{name: "config.json", parts: []}]}) { upload { id } }`}},
	"Mutation.uploadDelete":         {{"UFFFF-++", `uploadDelete(input: {upload: "<new upload>"}) { __typename }`}},
	"Mutation.blendCreate":          {{"UFFFFF++", `blendCreate(input: {members: ["<public>", "<second>"], private: true}) { run { id } }`}},
	"Mutation.endpointCreate":       {{"UFFFFFF+", `endpointCreate(input: {name: "another", url: "<url>", model: "rival", private: true}) { run { id } }`}},
	"Mutation.endpointCheck":        {{"UFFFFFF+", `endpointCheck(input: {name: "another", url: "<url>", model: "rival"}) { endpointReport { modelInput } }`}},
	"Mutation.endpointUpdate":       {{"UFFFFFF+", `endpointUpdate(input: {submission: "<rival>", url: "<url>"}) { submission { slug } }`}},
	"Mutation.submissionPublish":    {{"UFFFF-++", `submissionPublish(input: {submission: "<new private>"}) { submission { slug } }`}},
	"Mutation.submissionDeactivate": {{"UFFFFF++", `submissionDeactivate(input: {submission: "<new public>"}) { submission { slug } }`}},
	"Mutation.submissionRedeploy":   {{"UFFFFF++", `submissionRedeploy(input: {submission: "<new inactive>"}) { run { id } }`}},
	"Mutation.submissionTeardown":   {{"UFFFFF++", `submissionTeardown(input: {submission: "<new public>"}) { run { id } }`}},
	"Mutation.submissionMeasure":    {{"UFFFFF++", `submissionMeasure(input: {submission: "<public>", measurement: SAFETY}) { run { id } }`}},
	"Mutation.submissionBuild":      {{"UFFFFF++", `submissionBuild(input: {submission: "<public>", vendor: AMD}) { run { id } }`}},
	"Mutation.runCancel":            {{"UFFFF-++", `runCancel(input: {run: "<new held run>"}) { run { id } }`}},
	"Mutation.runRetry":             {{"UFFFF-++", `runRetry(input: {run: "<new canceled run>"}) { run { id } }`}},
	"Mutation.aliasSet":             {{"UFFFFFF+", `aliasSet(input: {name: "best", submission: "<public>"}) { alias { name } }`}},
	"Mutation.aliasRollback":        {{"UFFFFFF+", `aliasRollback(input: {name: "<new moved alias>"}) { alias { name } }`}},
	"Mutation.aliasDelete":          {{"UFFFFFF+", `aliasDelete(input: {name: "<new alias>"}) { __typename }`}},
	"Mutation.deploymentScale":      {{"UFFFFFFS", `deploymentScale(input: {deployment: "<deployment>", minReplicas: 1, maxReplicas: 2}) { deployment { id } }`}},
	"Mutation.battleCreate": {
		{"U+++I+++", `battleCreate(input: {` + hello + `}) { battle { id } }`},
		{"UFF++FF+", `battleCreate(input: {voter: "ann", ` + hello + `}) { battle { id } }`},
	},
	"Mutation.battleVote": {
		{"U--+I---", `battleVote(input: {battle: "<new battle>", outcome: A}) { battle { outcome } }`},
		{"UFF++FF-", `battleVote(input: {battle: "<new battle>", voter: "ann", outcome: A}) { battle { outcome } }`},
	},
	"Mutation.battleSkip":         {{"UFF++FF-", `battleSkip(input: {battle: "<new battle>", voter: "ann"}) { battle { id } }`}},
	"Mutation.voterErase":         {{"UFFF+FF+", `voterErase(input: {voter: "<new voter>", developer: "app"}) { battles }`}},
	"Mutation.voterVoid":          {{"UFFF+FF+", `voterVoid(input: {voter: "<new voter>", developer: "app"}) { battles }`}},
	"Mutation.voterRestore":       {{"UFFF+FF+", `voterRestore(input: {voter: "<new voter>", developer: "app"}) { battles }`}},
	"Mutation.battleImportDelete": {{"UFFFFFF+", `battleImportDelete(input: {battleImport: "<new import>"}) { __typename }`}},
	"Mutation.abTestCreate":       {{"UFFFFFF+", `abTestCreate(input: {a: "<new public>", b: "<rival>"}) { abTest { id } }`}},
	"Mutation.abTestCancel":       {{"UFFFFFF+", `abTestCancel(input: {abTest: "<new abTest>"}) { abTest { id } }`}},
	"Mutation.experimentCreate": {
		{"UFFFFFF+", `experimentCreate(input: {incumbent: "<new public>", challengers: ["<rival>"]}) { experiment { id } }`},
		{"UFFFFF++", `experimentCreate(input: {incumbent: "<public>", vary: {topK: [3]}, judge: OWNER, numConversations: 1}) { experiment { id } }`},
		{"UFFFFFF+", `experimentCreate(input: {incumbent: "<public>", challengers: ["<second>"], judge: OWNER, numConversations: 1, promote: "next"}) { experiment { id } }`},
	},
	"Mutation.experimentCancel": {
		{"UFFFF-++", `experimentCancel(input: {experiment: "<new experiment>"}) { experiment { id } }`},
		{"UFFFF-F+", `experimentCancel(input: {experiment: "<new abTest>"}) { experiment { id } }`},
	},
	"Mutation.comparisonCreate": {{"UFFFFF++", `comparisonCreate(input: {submissions: ["<public>", "<second>"], numConversations: 1, judge: OWNER}) { comparison { id } }`}},
	"Mutation.comparisonVote":   {{"UFFFF-++", `comparisonVote(input: {match: "<match>", outcome: A}) { comparison { id } }`}},
	"Mutation.comparisonDelete": {{"UFFFF-++", `comparisonDelete(input: {comparison: "<new comparison>"}) { __typename }`}},

	"Mutation.developerDisable":    {{"UFFFFFF+", `developerDisable(input: {developer: "<account>"}) { developer { disabledAt } }`}},
	"Mutation.developerEnable":     {{"UFFFFFF+", `developerEnable(input: {developer: "<account>"}) { developer { uid } }`}},
	"Mutation.developerSetRole":    {{"UFFFFFF+", `developerSetRole(input: {developer: "<account>", role: ADMIN}) { developer { role } }`}},
	"Mutation.developerSetTeam":    {{"UFFFFFF+", `developerSetTeam(input: {developer: "<account>", team: "red"}) { developer { team } }`}},
	"Mutation.submissionsTransfer": {{"UFFFFFF+", `submissionsTransfer(input: {from: "<account>", to: "owner"}) { numSubmissions }`}},

	"Query.usage":               {{"UFFFFFF+", `usage { edges { cursor } }`}},
	"Query.webhooks":            {{"UFFFFFF+", `webhooks { url }`}},
	"Query.webhookDeliveries":   {{"UFFFFFF+", `webhookDeliveries { edges { cursor } }`}},
	"Mutation.webhookCreate":    {{"UFFFFFF+", `webhookCreate(input: {url: "<receiver>", events: [WEBHOOK_PING]}) { secret }`}},
	"Mutation.webhookUpdate":    {{"UFFFFFF+", `webhookUpdate(input: {webhook: "<webhook>", enabled: true}) { webhook { id } }`}},
	"Mutation.webhookDelete":    {{"UFFFFFF+", `webhookDelete(input: {webhook: "<new webhook>"}) { __typename }`}},
	"Mutation.webhookPing":      {{"UFFFFFF+", `webhookPing(input: {webhook: "<webhook>"}) { delivery { id } }`}},
	"Mutation.webhookRedeliver": {{"UFFFFFF+", `webhookRedeliver(input: {delivery: "<delivery>"}) { delivery { id } }`}},

	"Subscription.runEvents":        {{"UFFFF-++", `runEvents(run: "<run>") { kind }`}},
	"Subscription.runUpdates":       {{"UFFFF+++", `runUpdates { id }`}, {"UFFFF+++", `runUpdates(of: TEAM) { id }`}, {"UFFFFFF+", `runUpdates(of: ALL) { id }`}},
	"Subscription.submissionStatus": {{"++++++++", `submissionStatus(slug: "<public>") { status }`}, {"------++", `submissionStatus(slug: "<private>") { status }`}},
	"Subscription.leaderboard":      {{"++++++++", `leaderboard { edges { cursor } }`}},
	"Subscription.experiment":       {{"UFFFF-++", `experiment(id: "<experiment>") { status }`}},
	"Subscription.chatStream": {
		{"UF++++++", `chatStream(input: {submission: "<public>", ` + hello + `}) { __typename }`},
		{"UF----++", `chatStream(input: {submission: "<private>", ` + hello + `}) { __typename }`},
	},

	"/graphql":                     {{"++++++++", `GET /graphql?query={__typename}`}},
	"GET /healthz":                 {{"++++++++", `GET /healthz`}},
	"GET /readyz":                  {{"++++++++", `GET /readyz`}},
	"GET /metrics":                 {{"UFFFFFF+", `GET /metrics`}},
	"GET /v1/models":               {{"UF++++++", `GET /v1/models`}},
	"GET /v1/models/{model}":       {{"UF++++++", `GET /v1/models/<public>`}, {"UF----++", `GET /v1/models/<private>`}},
	"/v1/":                         {{"--------", `POST /v1/embeddings`}},
	"POST /battles/import":         {{"UFFFFFF+", `POST /battles/import {"model_a": "x", "model_b": "y", "winner": "tie"}`}},
	"GET /battles/export":          {{"UFFFF-++", `GET /battles/export`}, {"UFFF+-++", `GET /battles/export?shape=pairs`}, {"UFFFFFF+", `GET /battles/export?voters=true`}},
	"GET /comparisons/{id}/export": {{"UFFFF-++", `GET /comparisons/<comparison>/export?format=csv`}},
	"POST /v1/chat/completions": {
		{"UF++++++", `POST /v1/chat/completions {"model": "<public>", "messages": [{"role": "user", "content": "hello"}]}`},
		{"UF----++", `POST /v1/chat/completions {"model": "<private>", "messages": [{"role": "user", "content": "hello"}], "stream": true}`},
	},
	"PUT /uploads/{id}/parts/{sha256}": {{"UFFFF-++", `PUT /uploads/<upload>/parts/<part> {}`}},
	"GET /submissions/{slug}/weights": {
		{"UFFFFF++", `GET /submissions/<public>/weights`},
		{"UFFFF-++", `GET /submissions/<private>/weights`},
	},
	"other": {{"++++++++", `GET /`}, {"++++++++", `GET /graphiql`}, {"++++++++", `GET /console/icon.svg`}, {"--------", `GET /console/../../admin.key`}},
}

func committedSchema(t *testing.T) *ast.Schema {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(harness.Root(t), "graph", "schema.graphql"))
	require.NoError(t, err)
	return gqlparser.MustLoadSchema(&ast.Source{Input: string(text)})
}

// doors lists all that the table must have. The server names its routes in its metrics.
func doors(t *testing.T, s *harness.Server) (names []string) {
	schema := committedSchema(t)
	for _, root := range []*ast.Definition{schema.Query, schema.Mutation, schema.Subscription} {
		for _, field := range root.Fields {
			if !strings.HasPrefix(field.Name, "__") {
				names = append(names, root.Name+"."+field.Name)
			}
		}
	}
	for _, node := range schema.PossibleTypes["Node"] {
		names = append(names, "Node."+node.Name)
	}
	for series := range s.Metrics() {
		if route, ok := strings.CutPrefix(series, `tiltyard_http_request_seconds_count{route="`); ok {
			names = append(names, strings.TrimSuffix(route, `"}`))
		}
	}
	slices.Sort(names)
	return names
}

func TestAccess(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	names := doors(t, w.Server)
	assert.Subset(t, names, slices.Collect(maps.Keys(access)), "the table has what the server has not")
	// Reads come first, so that they find the world as it was made.
	slices.SortStableFunc(names, func(a, b string) int {
		return strings.Compare(fmt.Sprint(strings.HasPrefix(a, "Mutation.")), fmt.Sprint(strings.HasPrefix(b, "Mutation.")))
	})
	for _, name := range names {
		assert.NotEmpty(t, access[name], "%s is missing from the table", name)
		for _, r := range access[name] {
			_, field, _ := strings.Cut(name, ".")
			require.Contains(t, r.request, field, "the rule is under the wrong name")
			request, got, answers := w.fill(r.request), "", ""
			refused := w.try(name, w.Client("ty_wrong"), request)
			assert.True(t, outcome(refused) == "U" || keyless[name], "%s takes a wrong key: %s", name, refused.Raw)
			// A token gets nothing of the role of the key that made it, so the admin's voter fares as bob does.
			for _, caller := range append([]string{"admin's voter"}, callers...) {
				answer := w.try(name, w.clients[caller], request)
				got, answers = got+outcome(answer), answers+fmt.Sprintf("\n%s: %.200s", caller, answer.Raw)
				if strings.HasSuffix(got, "+") && caller != "admin" {
					request = w.fill(r.request)
				}
			}
			assert.Equal(t, string(r.outcomes[slices.Index(callers, "bob")])+r.outcomes, got, "%s%s", r.request, answers)
		}
	}
	assert.NotContains(t, w.Log(), "ERROR")
}

// keyless routes do not look at the Authorization header.
var keyless = map[string]bool{"GET /healthz": true, "GET /readyz": true, "other": true}

// try returns a GraphQL response. That of a route is made to look like one.
func (w *world) try(name string, c *harness.Client, request string) gjson.Result {
	kind, field, _ := strings.Cut(name, ".")
	if root := w.schema.Types[kind]; root != nil && kind != "Node" && w.schema.Types[root.Fields.ForName(field).Type.Name()].Fields.ForName("userErrors") != nil {
		request = strings.TrimSuffix(request, "}") + "userErrors { code } }"
	}
	switch kind {
	case "Query", "Node":
		return c.Try("{"+request+"}", nil)
	case "Mutation":
		return c.Try("mutation {"+request+"}", nil)
	case "Subscription":
		return w.first(c, "subscription {"+request+"}")
	}
	parts := append(strings.SplitN(request, " ", 3), "")
	answer := c.Fetch(parts[0], parts[1], parts[2])
	if answer.Status == http.StatusNoContent {
		answer.Body = "done"
	}
	if answer.Status < 300 {
		return gjson.Parse(encode(M{"data": M{"body": answer.Body}}))
	}
	code := map[int]string{http.StatusUnauthorized: "UNAUTHENTICATED", http.StatusForbidden: "FORBIDDEN", http.StatusNotFound: "NOT_FOUND"}[answer.Status]
	return gjson.Parse(encode(M{"errors": []M{{"extensions": M{"code": code}, "message": answer.Body}}}))
}

func outcome(response gjson.Result) string {
	for _, path := range []string{"errors.0.extensions.code", "data.*.userErrors.0.code"} {
		if code := response.Get(path); code.Exists() {
			return cmp.Or(map[string]string{"UNAUTHENTICATED": "U", "FORBIDDEN": "F", "NOT_FOUND": "-", "INVALID_INPUT": "I", "INVALID_STATE": "S"}[code.String()], "?")
		}
	}
	value := response.Get("data")
	for value.IsObject() || value.IsArray() {
		var first gjson.Result
		value.ForEach(func(_, v gjson.Result) bool {
			first = v
			return false
		})
		value = first
	}
	if value.String() == "" {
		return "-"
	}
	return "+"
}
