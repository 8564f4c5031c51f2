package e2e_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/formatter"
	"go.yaml.in/yaml/v3"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/e2e/manual"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
)

// Each page gets a new server and one bash, and its examples run in order:
//
//   - sh runs in an empty folder whose data/ is the server's, with the admin's key in TILTYARD_API_KEY. Mentions of port 8080
//     reach the server. `tiltyard serve` only checks its settings, and `make` only that the target exists.
//   - graphql may use the variables of docsPage.variable, and must meet no errors.
//   - json and yaml must parse. text, csv and mermaid are for reading.
//   - A comment before a block writes it to a file, or says why it does not run: see manual.Example.
func TestEveryExampleOfTheDocsWorks(t *testing.T) {
	t.Parallel()
	root := harness.Root(t)
	schema := loadDocsSchema(t, root)
	pages, err := filepath.Glob(filepath.Join(root, "docs", "*.md"))
	require.NoError(t, err)
	for _, path := range append(pages, filepath.Join(root, "README.md")) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(path)
			require.NoError(t, err)
			examples, err := manual.Examples(string(text))
			require.NoError(t, err)
			page := &docsPage{t: t, schema: schema, dir: t.TempDir(), slugs: map[string]string{}}
			for _, example := range examples {
				assert.NoError(t, page.try(example), "%s:%d\n%s", filepath.Base(path), example.Line, example.Text)
			}
		})
	}
}

func TestAFaultyExampleIsCaught(t *testing.T) {
	t.Parallel()
	schema := loadDocsSchema(t, harness.Root(t))
	page := &docsPage{t: t, schema: schema, dir: t.TempDir(), slugs: map[string]string{}}
	for text, want := range map[string]string{
		"```sh\ntiltyard serve --threads -1\ntrue\n```":     "too little",
		"```sh\nmake nothing\n```":                          "no target nothing",
		"<!-- covered by TestNothing -->\n```sh\ntrue\n```": "TestNothing",
		"```graphql\n{ viewer { name } }\n```":              `"name"`,
		"```json\n{\"a\": 1,}\n```":                         "invalid character",
		"```js\nrun()\n```":                                 "cannot be run",
		"```graphql\nmutation { submissionTeardown(input: {submission: \"x\"}) { userErrors { code } } }\n```": "NOT_FOUND",
	} {
		examples, err := manual.Examples(text)
		require.NoError(t, err)
		require.ErrorContains(t, page.try(examples[0]), want)
	}
}

func loadDocsSchema(t *testing.T, root string) *ast.Schema {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(root, "graph", "*.graphqls"))
	require.NoError(t, err)
	var sources []*ast.Source
	for _, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		sources = append(sources, &ast.Source{Name: path, Input: string(text)})
	}
	return gqlparser.MustLoadSchema(sources...)
}

// docsModels are the repos that examples may name. Tiny checkpoints stand in for them, on the Hub and as local folders.
var docsModels = map[string]modeltest.Options{
	"HuggingFaceTB/SmolLM2-135M-Instruct":                        {AddedTokens: modeltest.ChatML()},
	"HuggingFaceTB/SmolLM2-360M-Instruct":                        {AddedTokens: modeltest.ChatML(), Seed: 1},
	"distilbert/distilgpt2":                                      {Architecture: modeltest.GPT2},
	"openai-community/gpt2":                                      {Architecture: modeltest.GPT2, Seed: 1},
	"distilbert/distilbert-base-uncased-finetuned-sst-2-english": {Architecture: modeltest.DistilBERT, Labels: []string{"NEGATIVE", "POSITIVE"}},
}

type docsPage struct {
	t      *testing.T
	schema *ast.Schema
	dir    string
	server *harness.Server
	shell  *manual.Shell
	// slugs has the submissions behind the variables.
	slugs map[string]string
}

func (p *docsPage) try(e manual.Example) error {
	if e.File != "" {
		path := filepath.Join(p.dir, e.File)
		require.NoError(p.t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(e.Text), 0o600)))
	}
	if err := checkCover(harness.Root(p.t), e); err != nil {
		return err
	}
	switch e.Language {
	case "text", "csv", "mermaid":
		return nil
	case "json", "jsonl":
		return parseAll(json.NewDecoder(strings.NewReader(e.Text)).Decode)
	case "yaml":
		return parseAll(yaml.NewDecoder(strings.NewReader(e.Text)).Decode)
	case "graphql":
		return p.graphQL(e)
	}
	switch {
	case e.Excused() || e.File != "":
		return nil
	case e.Language == "sh":
		return p.script(e.Text)
	}
	return fmt.Errorf("%s cannot be run here: say in a comment which test covers it", e.Language)
}

func parseAll(decode func(any) error) error {
	for {
		if err := decode(new(any)); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// checkCover fails if an example names a test or a target that does not exist.
func checkCover(root string, e manual.Example) error {
	suffix, wanted := "_test.go", "\nfunc "+e.Test+"("
	if e.Target != "" {
		suffix, wanted = ".mk", "\n"+e.Target+":"
	} else if e.Test == "" {
		return nil
	}
	missing := fmt.Errorf("%s does not exist", e.Test+e.Target)
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || (entry.IsDir() && path != root && (entry.Name() == "node_modules" || entry.Name()[0] == '.')) {
			return fs.SkipDir
		}
		if strings.HasSuffix(path, suffix) || entry.Name() == "Makefile" {
			if text, _ := os.ReadFile(path); strings.Contains("\n"+string(text), wanted) {
				missing = nil
				return fs.SkipAll
			}
		}
		return nil
	})
	return errors.Join(err, missing)
}

func (p *docsPage) start() {
	if p.server != nil {
		return
	}
	p.server = harness.Start(p.t, "--visitors")
	for repo, options := range docsModels {
		folder := filepath.Join(p.dir, filepath.Base(repo))
		require.NoError(p.t, modeltest.WriteTo(folder, options))
		p.server.Hub.Add(repo, folder)
	}
	require.NoError(p.t, os.Symlink(p.server.Data, filepath.Join(p.dir, "data")))
}

var (
	usualAddress   = regexp.MustCompile(`(127\.0\.0\.1|localhost):8080`)
	outsideProgram = regexp.MustCompile(`\b(curl|jq)\b`)
	graphQLFailure = regexp.MustCompile(`"(errors|userErrors)":\s*\[\s*\{`)
)

func (p *docsPage) script(text string) error {
	for _, program := range append(outsideProgram.FindAllString(text, -1), "bash") {
		if _, err := exec.LookPath(program); err != nil {
			p.t.Skipf("the rest of this page needs %s", program)
		}
	}
	if p.start(); p.shell == nil {
		p.shell = manual.NewShell(p.t, p.dir, "TILTYARD_URL="+p.server.URL, "TILTYARD_API_KEY="+harness.AdminKey, "HF_ENDPOINT="+p.server.Hub.URL, "GOMAXPROCS=1")
	}
	output, err := p.shell.Run(usualAddress.ReplaceAllString(text, strings.TrimPrefix(p.server.URL, "http://")))
	if err != nil {
		p.shell = nil
		return fmt.Errorf("%w:\n%s", err, output)
	}
	if graphQLFailure.MatchString(output) {
		return errors.New(output)
	}
	return nil
}

// graphQL holds even an example that does not run to the schema.
func (p *docsPage) graphQL(e manual.Example) error {
	document, faults := gqlparser.LoadQueryWithRules(p.schema, e.Text, nil)
	if faults != nil {
		return faults
	}
	if e.Excused() {
		return nil
	}
	p.start()
	for _, operation := range document.Operations {
		query, variables := e.Text, M{}
		if len(document.Operations) > 1 {
			var alone strings.Builder
			formatter.NewFormatter(&alone).FormatQueryDocument(&ast.QueryDocument{Operations: ast.OperationList{operation}, Fragments: document.Fragments})
			query = alone.String()
		}
		for _, definition := range operation.VariableDefinitions {
			if value := p.variable(definition.Variable); value != nil {
				variables[definition.Variable] = value
			}
		}
		var response gjson.Result
		if operation.Operation == ast.Subscription {
			stream := p.server.Admin.Subscribe(query, variables)
			response = harness.Receive(p.t, stream.Responses)
			stream.Close()
		} else {
			response = p.server.Admin.Try(query, variables)
		}
		if !response.Get("data").IsObject() || graphQLFailure.MatchString(response.Raw) {
			return fmt.Errorf("the answer is %s", response.Raw)
		}
		// A reader would wait before the next step.
		if run := response.Get("data.*.run.id"); run.Exists() && operation.Operation == ast.Mutation {
			p.server.Admin.Succeeds(run.String())
		}
	}
	return nil
}

func (p *docsPage) variable(name string) any {
	admin := p.server.Admin
	switch name {
	case "slug", "a", "b":
		return p.deployed(name)
	case "run":
		return admin.Submission(p.deployed("slug"), "runs { id }").Get("runs.0.id").String()
	case "conversation":
		// Whatever is to answer it must be there.
		_, _ = p.deployed("a"), p.deployed("b")
		return harness.Conversation("Hello!")
	case "reply":
		return admin.Record(p.deployed("slug"), "user-17", harness.Conversation("Hello!"), nil)
	case "battle":
		return admin.Mutate("battleCreate", M{"conversation": p.variable("conversation")}, "battle { id }").Get("battle.id").String()
	}
	return nil
}

// deployed returns a submission that no earlier example has retired.
func (p *docsPage) deployed(name string) string {
	if p.slugs[name] == "" || p.server.Admin.Status(p.slugs[name]) != "DEPLOYED" {
		p.server.AddModel("example/"+name, modeltest.Options{Seed: uint64(name[0])})
		p.slugs[name] = p.server.Admin.Deploy("example/" + name)
	}
	return p.slugs[name]
}
