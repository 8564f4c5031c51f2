//go:build bench

// Package trl_test puts exports through the real TRL, and serves the reward models that it makes of them.
package trl_test

import (
	"bytes"
	"encoding/json"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/model/modeltest/realmodel"
)

type M = harness.M

const persona = "You run a small bakery by the sea."

// plainFormat is the rewardFormatter that docs/feedback.md gives for the plain form.
var plainFormat = M{
	"memoryTemplate": "{if memory}{bot_name}'s Persona: {memory}\n####\n{end}",
	"promptTemplate": "{if prompt}{prompt}\n<START>\n{end}",
}

// edits has a message and the reply that its user would have liked. Some open with what could merge with a colon.
var edits = [][2]string{
	{"Any bread left?", "*smiles* One rye loaf, still warm."},
	{"What do you recommend?", `"The almond buns," I say at once.`},
	{"When do you close?", "At six, or when the shelves are bare."},
	{"¿Tienes pan?", "Sí, recién hecho."},
}

func python(t *testing.T, input any, args ...string) []byte {
	t.Helper()
	encoded, err := json.Marshal(input)
	require.NoError(t, err)
	var complaints bytes.Buffer
	command := exec.CommandContext(t.Context(), os.Getenv("TRL_PYTHON"), args...)
	command.Stdin, command.Stderr, command.Env = bytes.NewReader(encoded), &complaints, append(os.Environ(), "HF_HUB_OFFLINE=1")
	output, err := command.Output()
	require.NoError(t, err, "run make bench-trl\n%s", &complaints)
	return output
}

func conversation(message string) M {
	c := harness.Conversation(message)
	c["memory"] = persona
	return c
}

func TestExportsTrainInTRLAndItsRewardScoresAlikeHere(t *testing.T) {
	base := string(realmodel.Fetch(t, realmodel.SmolLM2))
	s := harness.Start(t, "--threads=2")
	s.Hub.Add(realmodel.SmolLM2, base)
	sampling := M{"bestOf": 4, "maxOutputTokens": 24}
	slug := s.Admin.Finish("submissionCreate", M{"modelRepo": realmodel.SmolLM2, "generationParams": sampling})
	for seed, edit := range edits {
		first := s.Admin.Record(slug, "ann", conversation(edit[0]), M{"seed": 100 * seed})
		s.Admin.Edit("ann", s.Admin.Record(slug, "ann", conversation(edit[0]), M{"seed": 100*seed + 50, "retries": first}), edit[1])
	}

	for form, flags := range map[string][]string{"plain": nil, "conversational": {"--conversational"}} {
		t.Run(form, func(t *testing.T) {
			train := func(kind, shape string) (folder string, result gjson.Result) {
				export, folder := filepath.Join(t.TempDir(), "export.jsonl"), t.TempDir()
				s.CLI(harness.AdminKey).Run(append([]string{"export", shape, "-o", export}, flags...)...)
				python(t, nil, "train.py", kind, base, export, folder)
				text, err := os.ReadFile(filepath.Join(folder, "result.json"))
				require.NoError(t, err)
				result = gjson.ParseBytes(text)
				assert.Positive(t, result.Get("steps").Int())
				assert.Positive(t, result.Get("loss").Float())
				t.Logf("%s: %d steps, loss %.3f", kind, result.Get("steps").Int(), result.Get("loss").Float())
				return folder, result
			}

			_, dpo := train("dpo", "--pairs")
			var learned []string
			for _, reply := range dpo.Get("replies").Array() {
				learned = append(learned, strings.TrimSpace(reply.String()))
			}
			for _, edit := range edits {
				assert.Contains(t, learned, edit[1], "DPO must learn from the whole reply")
			}
			train("sft", "--edits")

			reward, _ := train("reward", "--pairs")
			s.Hub.Add("trl/"+form, reward)
			input := M{"modelRepo": realmodel.SmolLM2, "generationParams": sampling, "rewardRepo": "trl/" + form}
			if form == "plain" {
				input["rewardFormatter"] = plainFormat
			}
			admin := s.Admin.In(t)
			compareScores(t, admin, admin.Finish("submissionCreate", input), reward, form)
		})
	}
}

// compareScores gives transformers each candidate as an export would have it, and not the server's own rewardInput.
func compareScores(t *testing.T, admin *harness.Client, slug, reward, form string) {
	var ours, theirs []float64
	var items []any
	var inputs []string
	for _, message := range []string{"Do you bake cakes too?", "I had a long day.", "Tell me about the sea."} {
		reply := admin.Mutate("chat", M{"submission": slug, "conversation": conversation(message), "seed": 1}, "reply { candidates { text reward rewardInput } }")
		for _, candidate := range reply.Get("reply.candidates").Array() {
			text := candidate.Get("text").String()
			var item any = "Bot's Persona: " + persona + "\n####\nUser: " + message + "\nBot: " + text
			if form == "conversational" {
				item = []M{{"role": "system", "content": persona}, {"role": "user", "content": message}, {"role": "assistant", "content": text}}
			}
			ours, items, inputs = append(ours, candidate.Get("reward").Float()), append(items, item), append(inputs, candidate.Get("rewardInput").String())
		}
	}
	require.NoError(t, json.Unmarshal(python(t, items, "score.py", reward), &theirs))

	worst, low, high := 0.0, math.Inf(1), math.Inf(-1)
	for i, score := range theirs {
		worst, low, high = max(worst, math.Abs(score-ours[i])), min(low, score), max(high, score)
		assert.InDelta(t, score, ours[i], 0.02, "%q", inputs[i])
	}
	t.Logf("%d scores from %.3f to %.3f differ by at most %.4f", len(theirs), low, high, worst)
	assert.Greater(t, high-low, 0.2, "scores that are all alike would prove little")
}
