package api_test

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/model/hub/hubtest"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
)

// A world has one of everything that access is decided about.
type world struct {
	*harness.Server
	t       *testing.T
	schema  *ast.Schema
	clients map[string]*harness.Client
	owner   *harness.Client
	objects map[string]string
	made    int
}

func newWorld(t *testing.T, args ...string) *world {
	s := harness.Start(t, append(args, "--visitors", "--safety-samples=2", "--max-live=0", "--max-open-battles=100", "--build-workers=8", "--max-comparisons=100")...)
	s.AddModel("acme/tiny", modeltest.Options{})
	owner, app := s.Member("owner", "blue"), s.Account("app", "FRONTEND")
	w := &world{Server: s, t: t, schema: committedSchema(t), owner: owner, clients: map[string]*harness.Client{
		"nobody": s.Client(""), "visitor": s.Client(s.Client("").Do(newVisitor, nil).Get("visitorTokenCreate.token").String()),
		"bob": app.Token("bob"), "ann": app.Token("ann"), "app": app, "stranger": s.Member("stranger", "green"), "owner": owner, "admin": s.Admin,
		"admin's voter": s.Admin.Token("bob"),
	}}
	models := s.Contestants()
	o := map[string]string{"url": models.URL, "rival": models.Add("rival", 1000), "public": w.create("public"), "private": w.create("private")}
	w.objects = o
	// With two in the pool, one seat is the owner's.
	o["shared"] = app.Vote("ann", app.Battle("ann", "hello"), "A").Get("id").String()
	o["reply"] = app.Record(o["public"], "ann", harness.Conversation("hello"), nil)
	o["sharedReply"] = app.Record(o["public"], "ann", harness.Conversation("hello"), M{"shareable": true})
	o["second"] = w.create("public")
	for _, name := range []string{"battle", "key", "import", "alias", "abTest", "experiment", "comparison"} {
		o[name] = w.create(name)
	}
	s.Developer("leaver")
	receiver := s.Receiver("WEBHOOK_PING")
	o["account"], o["receiver"], o["webhook"] = "leaver", receiver.URL, receiver.ID
	o["delivery"] = s.Admin.Mutate("webhookPing", M{"webhook": receiver.ID}, "delivery { id }").Get("delivery.id").String()
	o["part"] = fmt.Sprintf("%x", sha256.Sum256([]byte("{}")))
	o["upload"] = w.create("upload")
	o["match"] = owner.Do(`query($id: ID!) { comparison(id: $id) { nextMatch { id } } }`, M{"id": o["comparison"]}).Get("comparison.nextMatch.id").String()
	o["reward"] = w.create("reward")
	o["rewardID"] = owner.Reward(o["reward"]).Get("id").String()
	o["appKey"] = app.Do("{ viewer { developer { keys { id } } } }", nil).Get("viewer.developer.keys.0.id").String()
	o["privateID"] = owner.Submission(o["private"], "id").Get("id").String()
	public := s.Admin.Submission(o["public"], "id developer { id } runs { id } holds { artifact { id deployment { id } } }")
	for name, path := range map[string]string{
		"publicID": "id", "developerID": "developer.id", "run": "runs.0.id", "artifact": "holds.0.artifact.id", "deployment": "holds.0.artifact.deployment.id",
	} {
		o[name] = public.Get(path).String()
	}
	harness.Until(t, "the board has its rows", func() bool { return len(app.Leaderboard("")) > 0 })
	return w
}

var placeholder = regexp.MustCompile(`<[a-zA-Z ]+>`)

// fill writes the objects into a request. "new" makes one, for a request that uses it up.
func (w *world) fill(request string) string {
	return placeholder.ReplaceAllStringFunc(request, func(word string) string {
		name := strings.Trim(word, "<>")
		if what, ok := strings.CutPrefix(name, "new "); ok {
			return w.create(what)
		}
		require.NotEmpty(w.t, w.objects[name], word)
		return w.objects[name]
	})
}

// create returns the id or the name of a new object.
func (w *world) create(what string) string {
	w.made++
	name, app := fmt.Sprint("made-", w.made), w.clients["app"]
	switch what {
	case "public", "private":
		return w.owner.Finish("submissionCreate", M{"modelRepo": "acme/tiny", "private": what == "private", "generationParams": harness.Quick()})
	case "inactive":
		return w.owner.Mutate("submissionDeactivate", M{"submission": w.create("public")}, "submission { slug }").Get("submission.slug").String()
	case "held run":
		return w.heldRun(w.owner)
	case "canceled run":
		return w.owner.Mutate("runCancel", M{"run": w.heldRun(w.owner)}, "run { id }").Get("run.id").String()
	case "key":
		return w.owner.Mutate("apiKeyCreate", M{}, "key { id }").Get("key.id").String()
	case "webhook":
		return w.Receiver("WEBHOOK_PING").ID
	case "upload":
		files := []M{{"name": "config.json", "parts": []M{{"bytes": 2, "sha256": w.objects["part"]}}}}
		return w.owner.Mutate("uploadCreate", M{"name": name, "files": files}, "upload { id }").Get("upload.id").String()
	case "alias":
		w.Admin.Mutate("aliasSet", M{"name": name, "submission": w.objects["public"]}, "")
		return name
	case "moved alias":
		for _, target := range []string{"public", "rival"} {
			w.Admin.Mutate("aliasSet", M{"name": name, "submission": w.objects[target]}, "")
		}
		return name
	case "battle":
		return app.Mutate("battleCreate", M{"voter": "ann", "conversation": harness.Conversation("hello")}, "battle { id }").Get("battle.id").String()
	case "voter":
		app.Battle(name, "hello")
		return name
	case "pairs":
		return w.owner.UploadPairs(harness.LongerPairs())
	case "reward":
		return w.owner.Train(M{"name": name, "backbone": "none", "pairsFile": w.create("pairs")}).Get("slug").String()
	case "import":
		return w.Admin.Fetch("POST", "/battles/import", encode(M{"model_a": name, "model_b": "other", "winner": "model_a"})).Get("id").String()
	case "abTest":
		const create = `mutation($a: String!, $b: String!) { abTestCreate(input: {a: $a, b: $b}) { abTest { id } } }`
		return w.Admin.Do(create, M{"a": w.create("public"), "b": w.objects["second"]}).Get("abTestCreate.abTest.id").String()
	case "experiment":
		return w.owner.StartExperiment(M{"incumbent": w.objects["public"], "challengers": []string{w.objects["second"]}, "judge": "OWNER", "numConversations": 1})
	case "comparison":
		input := M{"submissions": []string{w.objects["public"], w.objects["second"]}, "numConversations": 1, "judge": "OWNER"}
		comparison := w.owner.Mutate("comparisonCreate", input, "comparison { id run { id } }").Get("comparison")
		w.owner.Succeeds(comparison.Get("run.id").String())
		return comparison.Get("id").String()
	}
	require.Fail(w.t, "the world cannot make this", what)
	return ""
}

// heldRun starts a deploy whose download never ends.
func (w *world) heldRun(c *harness.Client) string {
	w.made++
	repo := fmt.Sprint("acme/held-", w.made)
	w.AddModel(repo, modeltest.Options{})
	fault, _ := hubtest.Hold(0)
	w.Hub.Script(repo, "model.safetensors", fault, fault)
	_, run := c.Begin("submissionCreate", M{"modelRepo": repo})
	return run
}

// first returns a subscription's first response, whose outcome must be the same on both transports.
func (w *world) first(c *harness.Client, subscription string) gjson.Result {
	viewer := c.Try("{ viewer { role } }", nil)
	if viewer.Get("errors").Exists() {
		knock(w.t, w.Server, c.Key).closes(4403, "")
		return gjson.Parse(c.Fetch("POST", "/graphql", encode(M{"query": subscription}), "Accept", "text/event-stream").Body)
	}
	// runUpdates is silent without an unfinished run.
	if role := viewer.Get("data.viewer.role").String(); strings.Contains(subscription, "runUpdates") && (role == "DEVELOPER" || role == "ADMIN") {
		defer c.Mutate("runCancel", M{"run": w.heldRun(c)}, "")
	}
	socket, events := c.Subscribe(subscription, nil), c.SubscribeSSE(subscription, nil)
	defer socket.Close()
	defer events.Close()
	response := harness.Receive(w.t, socket.Responses)
	require.Equal(w.t, outcome(response), outcome(harness.Receive(w.t, events.Responses)), subscription)
	return response
}
