package api_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	_ "github.com/mattn/go-sqlite3" // Registers the driver.
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/model/hub/hubtest"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/serving/remote/remotetest"
)

func TestNoErrorLogOrMetricShowsASecretAnAddressOrSQL(t *testing.T) {
	t.Parallel()
	// None of these has the shape of a key, so the log's scrubbing does not hide a leak.
	const hubToken, endpointKey, secretKey, said = "hubtokenofthetest", "endpointkeyofthetest", "secretkeyofthetest", "wordsofauser"
	s := harness.Start(t, "--database=", "--log-level=debug", "--secret-key="+secretKey)
	dev, app := s.Developer("dev"), s.Account("app", "FRONTEND")
	phone := app.Token("nameofavoter")
	var shown []string
	show := func(response gjson.Result) gjson.Result {
		shown = append(shown, response.Raw)
		return response
	}

	// A download that breaks off, an engine that dies, an endpoint that quotes its key and one that is gone.
	for _, repo := range []string{"acme/private", "acme/cut"} {
		s.AddModel(repo, modeltest.Options{})
		s.Hub.SetAccess(repo, hubtest.Access{Private: true, Readers: []string{hubToken}})
	}
	s.Hub.Script("acme/cut", "model.safetensors", hubtest.CutShort(10), hubtest.Status(http.StatusForbidden))
	slug := dev.Finish("submissionCreate", M{"modelRepo": "acme/private", "hubToken": hubToken, "generationParams": harness.Quick()})
	_, run := dev.Begin("submissionCreate", M{"modelRepo": "acme/cut", "hubToken": hubToken})
	show(dev.Await(run))
	show(dev.Refused("submissionCreate", M{"modelRepo": "acme/missing", "hubToken": hubToken})[0])
	engine, err := os.FindProcess(s.Engines()[0])
	require.NoError(t, err)
	require.NoError(t, engine.Kill())
	show(dev.Try(chatOnce, saying(slug, said)))

	var behind *remotetest.Server
	behind = remotetest.New(t, func(r remotetest.Request) remotetest.Answer {
		if r.Last() != said {
			return remotetest.Answer{Text: greeting}
		}
		return remotetest.Answer{Status: http.StatusBadRequest, Body: encode(M{"error": M{"message": "Bad key " + r.Key + " for " + behind.URL}})}
	})
	quoting := s.Admin.Finish("endpointCreate", M{"name": "quoting", "url": behind.URL, "model": "m", "apiKey": endpointKey})
	assert.NotEmpty(t, show(s.Admin.Try(chatOnce, saying(quoting, said))).Get("data.chat.userErrors").Array())
	show(gjson.Parse(phone.Fetch("POST", "/v1/chat/completions", encode(M{"model": quoting, "messages": []M{{"role": "user", "content": said}}})).Body))
	hangsUp := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer hangsUp.Close()
	_, run = s.Admin.Begin("endpointCreate", M{"name": "gone", "url": hangsUp.URL + "/v1", "model": "m", "apiKey": endpointKey})
	s.Admin.Events(run, "").Until(func(e gjson.Result) bool {
		return e.Get("kind").String() == "LOG" || e.Get("status").String() == "FAILED"
	})

	// Requests that are broken around a secret.
	broken := `{"query": "{ viewer { uid } }", "variables": {"hubToken": "` + hubToken + `"`
	for _, accept := range []string{"application/json", "text/event-stream"} {
		shown = append(shown, dev.Fetch("POST", "/graphql", broken, "Accept", accept).Body)
	}
	shown = append(shown, dev.Fetch("GET", "/graphql?variables="+hubToken, "").Body, dev.Fetch("GET", "/v1/"+hubToken, "").Body,
		s.Client(dev.Key+"x").Fetch("GET", "/metrics", "").Body, dev.Fetch("GET", "/"+hubToken, "", "X-Request-Id", dev.Key).Body)
	show(s.Admin.Do(`{ submissions { edges { node { recentFailures { cause } statusChanges { detail } warnings
		runs { waitingFor stages { error { message hint } } events { message } } } } } deployments { edges { node { status { detail } } } } }`, nil))

	// A database, always SQLite here, that has lost a table.
	s.ExpectError("no such table")
	db, err := sql.Open("sqlite3", filepath.Join(s.Data, "tiltyard.db")+"?_busy_timeout=60000")
	require.NoError(t, err)
	defer db.Close()
	_, err = db.Exec("ALTER TABLE submission_alias RENAME TO mislaid")
	require.NoError(t, err)
	internal := dev.Fetch("POST", "/graphql", `{"query": "{ aliases { name } }"}`)
	refusedFor(t, show(gjson.Parse(internal.Body)), "INTERNAL", internal.Header.Get("X-Request-Id"))
	show(dev.Try(chatOnce, saying(slug, said)))
	show(harness.Receive(t, dev.Subscribe(chatStream, saying(slug, said)).Responses))
	shown = append(shown, dev.Fetch("GET", "/v1/models", "").Body)
	answers, metrics := strings.Join(shown, "\n"), s.Admin.Fetch("GET", "/metrics", "").Body
	s.Stop()
	logged(t, s, "ERROR", internal.Header.Get("X-Request-Id"), "no such table")

	assert.NotContains(t, answers, "submission_alias")
	assert.NotContains(t, answers+metrics, s.Data)
	for where, text := range map[string]string{"an answer": answers, "the log": s.Log(), "a metric": metrics} {
		for line := range strings.Lines(text) {
			for _, hidden := range []string{
				hubToken, endpointKey, secretKey, said, "nameofavoter", harness.AdminKey, dev.Key, app.Key, phone.Key,
				"127.0.0.1", "localhost", "SELECT ", "INSERT ", "UPDATE ",
			} {
				if at := strings.Index(line, hidden); at >= 0 {
					t.Errorf("%s shows %s: %.300s", where, hidden, line[max(0, at-150):])
				}
			}
		}
	}
}

func TestADevelopersInputFetchesNoAddressAndReadsNoPath(t *testing.T) {
	t.Parallel()
	var calls atomic.Int64
	decoy := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { calls.Add(1) }))
	defer decoy.Close()
	host := strings.TrimPrefix(decoy.URL, "http://")

	// A whole model lies beside the models folder, so a request that reaches it succeeds.
	root := t.TempDir()
	models, outside := filepath.Join(root, "models"), filepath.Join(root, "outside", "model")
	tiny := os.DirFS(string(modeltest.Write(t, modeltest.Options{})))
	for _, folder := range []string{outside, filepath.Join(models, "local", "tiny")} {
		require.NoError(t, os.CopyFS(folder, tiny))
	}
	s := harness.Start(t, "--models-dir="+models)
	s.AddModel("acme/tiny", modeltest.Options{})
	dev := s.Developer("dev")
	slug := dev.Deploy("local/tiny")
	other := dev.Finish("submissionResubmit", M{"submission": slug})

	up := func(n int) string { return strings.Repeat("../", n) + "outside/model" }
	places := []string{
		decoy.URL, decoy.URL + "/acme/elsewhere", "//" + host + "/acme/tiny", host + "/tiny", "@" + host + "/tiny", "https://huggingface.co@" + host + "/acme/elsewhere",
		outside, "file://" + outside, up(1), up(3), "local/" + up(2), "local/tiny/" + up(3), strings.ReplaceAll(up(3), "/", "%2F"), strings.ReplaceAll(up(3), "/", `\`),
	}
	for _, place := range places {
		inputs := []M{{"modelRepo": place}, {"modelRepo": "local/tiny", "rewardRepo": place}}
		for _, repo := range []string{"local/tiny", "acme/tiny"} {
			inputs = append(inputs, M{"modelRepo": repo, "subfolder": place}, M{"modelRepo": repo, "revision": place})
		}
		for _, input := range inputs {
			for _, mutation := range []string{"submissionCheck", "submissionCreate", "submissionResubmit"} {
				if mutation == "submissionResubmit" {
					input["submission"] = slug
				}
				assert.NotEmpty(t, dev.Do(harness.Mutation(mutation, ""), M{"input": input}).Get("result.userErrors").Array(), "%s %v", mutation, input)
			}
		}
	}
	// A pasted address gives the repo's name, and the operator's Hub is asked for it.
	dev.Mutate("submissionCheck", M{"modelRepo": decoy.URL + "/acme/tiny"}, "")
	dev.RefusedWith("FORBIDDEN", "endpointCreate", M{"name": "decoy", "url": decoy.URL + "/v1", "model": "m"})
	image := M{"role": "user", "content": []M{{"type": "image_url", "image_url": M{"url": decoy.URL}}}}
	assert.Equal(t, http.StatusBadRequest, dev.Fetch("POST", "/v1/chat/completions", encode(M{"model": slug, "messages": []M{image}})).Status)

	// conversationsFile is a file's content, and never its name.
	conversations := filepath.Join(root, "conversations.jsonl")
	require.NoError(t, os.WriteFile(conversations, []byte(`{"messages": [{"role": "user", "content": "wordsofthefile"}]}`), 0o600))
	for _, name := range []string{conversations, decoy.URL} {
		input := M{"submissions": []string{slug, other}, "conversationsFile": name, "judge": "OWNER"}
		if made := dev.Do(harness.Mutation("comparisonCreate", "comparison { run { id } }"), M{"input": input}).Get("result.comparison"); made.IsObject() {
			dev.Await(made.Get("run.id").String())
		}
	}
	assert.NotContains(t, dev.Do("{ comparisons { edges { node { nextMatch { conversation { messages { text } } } } } } }", nil).Raw, "wordsofthefile")

	// A repo's own files are the developer's input too.
	for i, place := range []string{filepath.Join(outside, "model.safetensors"), up(3) + "/model.safetensors", decoy.URL + "/model.safetensors"} {
		folder := filepath.Join(models, "local", fmt.Sprint("index-", i))
		require.NoError(t, os.CopyFS(folder, os.DirFS(string(modeltest.Write(t, modeltest.Options{Shards: 2})))))
		path := filepath.Join(folder, "model.safetensors.index.json")
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		var index struct {
			WeightMap map[string]string `json:"weight_map"`
		}
		require.NoError(t, json.Unmarshal(text, &index))
		for tensor := range index.WeightMap {
			index.WeightMap[tensor] = place
		}
		require.NoError(t, os.WriteFile(path, []byte(encode(index)), 0o600))
		s.Hub.Add(fmt.Sprint("acme/index-", i), folder)
		for _, owner := range []string{"local", "acme"} {
			dev.Refused("submissionCreate", M{"modelRepo": fmt.Sprint(owner, "/index-", i)})
		}
	}
	assert.Zero(t, calls.Load())
}
