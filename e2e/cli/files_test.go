package cli_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/tiltyard/tiltyard/e2e/harness"
)

func TestEveryCommandReadsTheSameConversations(t *testing.T) {
	t.Parallel()
	_, cli := setup(t)
	cli.Run(quick("submit", repo)...)
	other := cli.JSON("resubmit", slug, "--temperature=0.5").Get("slug").String()

	for _, c := range []struct{ name, file, prompt, warning string }{
		{"sharegpt.jsonl", `{"conversations": [{"from": "human", "value": "Rye?"}, {"from": "gpt", "value": "Gone."}]}`, "Rye?", "Dropped the final answer of 1 conversation"},
		{"alpaca.yaml", "instruction: Rye?\nlabel: 1", "Rye?", `Passed over the key "label".`},
	} {
		file := save(t, cli, c.name, c.file)
		for _, args := range [][]string{
			{"chat", slug, "--json", "--conversation", file},
			{"submit", repo, "--dry-run", "--conversation", file},
			{"compare", slug, other, "--judge=owner", "--conversations", file},
		} {
			output, warnings, code := cli.Try(args...)
			require.Zero(t, code, warnings)
			assert.Contains(t, output, "User: "+c.prompt, args)
			assert.NotContains(t, output, "Gone.", args)
			assert.Contains(t, output+warnings, c.warning, args)
		}
	}

	card := save(t, cli, "card.json", `{"name": "Rosa", "description": "{{char}} bakes.", "first_mes": "Hi, {{user}}!"}`)
	reply := cli.Reading("Rye?\n").Run("chat", slug, "--json", "--user-name=Ada", "--conversation", card)
	assert.Regexp(t, `(?s)Rosa bakes\..*Rosa: Hi, Ada!\nAda: Rye\?\nRosa:$`, gjson.Get(reply, "modelInput").String())
}

func TestReferenceBattleLogs(t *testing.T) {
	t.Parallel()
	folder, cli := harness.Reference(t, "cases/logs"), harness.NewCLI(t)
	// Each is the number of battles, then the wins, losses and ties of finch.
	for name, want := range map[string]string{
		"allbad.csv": "[3,1,1,1]", "inconsistent.jsonl": "[3,1,1,1]", "letters.csv": "[3,2,0,1]", "names.csv": "[3,2,0,1]",
		"mtbench.jsonl": "[3,1,1,1]", "alpacaeval.json": "[3,1,1,1]",
	} {
		report := cli.JSON("rate", filepath.Join(folder, name))
		assert.Equal(t, want, report.Get(`[battles,models.#(model=="finch").wins,models.#(model=="finch").losses,models.#(model=="finch").ties]`).Raw, name)
	}
	blind := cli.JSON("rate", filepath.Join(folder, "not-blind.jsonl"))
	assert.InDelta(t, 1000, blind.Get("models.0.rating").Float(), 1e-6)
	assert.InDelta(t, 1000, blind.Get("models.1.rating").Float(), 1e-6)
	assert.Regexp(t, `Skipped \d+ battles whose voter saw the models' names`, blind.Get("warnings").String())
	assert.Regexp(t, "holds no battle.* 2 Open WebUI rows rate one reply with no sibling", cli.Fails("rate", filepath.Join(folder, "thumbs-only.json")))
}

func TestReferenceCheckpoints(t *testing.T) {
	t.Parallel()
	folder, cli := harness.Reference(t, "cases/checkpoints"), harness.NewCLI(t)
	for name, warning := range map[string]string{"fsdp-class": "FSDPLlamaForCausalLM", "module-prefix": "^$", "leftover-quantization": "plain floats"} {
		output, warnings, code := cli.Try("quantize", filepath.Join(folder, name), "-o", name+".gguf")
		require.Zero(t, code, warnings)
		assert.Contains(t, output, "LlamaForCausalLM, 35,168 parameters")
		assert.Regexp(t, warning, warnings)
	}
}

func TestReferenceSubmissionsAndConversations(t *testing.T) {
	t.Parallel()
	folder := harness.Reference(t, "cases")
	_, cli := setup(t)
	setting := func(file, name string) string {
		return cli.JSON("submit", repo, "--dry-run", "-f", filepath.Join(folder, "submissions", file)).Get("generationParams." + name).Raw
	}
	assert.Equal(t, "1.1", setting("repetition-penalty.json", "repetitionPenalty"))
	assert.Equal(t, "80", setting("max-new-tokens.json", "maxOutputTokens"))

	cli.Run(quick("submit", repo)...)
	other := cli.JSON("resubmit", slug, "--temperature=0.5").Get("slug").String()
	for name, warning := range map[string]string{
		"sharegpt.jsonl": "", "mtbench.jsonl": `Passed over the key "question_id"`, "extra-key.jsonl": `Passed over the key "label"`,
		"ends-with-answer.jsonl": "Dropped the final answer of 1 conversation",
	} {
		output := cli.Run("compare", slug, other, "--judge=owner", "--conversations", filepath.Join(folder, "conversations", name))
		assert.Contains(t, output, "User: I missed my bus.\n\n", name)
		assert.Contains(t, output, "on 1 conversation", name)
		assert.Contains(t, output, warning, name)
	}
}
