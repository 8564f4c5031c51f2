//go:build bench

// Package replies_test measures what real models say at the defaults, and how many real chat templates can be derived.
package replies_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/model/modeltest/realmodel"
)

var threads = flag.String("threads", "0", "the engine's threads, or 0 for one for each processor")

var personas = []struct {
	name   string
	fields harness.M
}{
	{"bare", harness.M{}},
	{"persona", harness.M{"botName": "Rosa", "userName": "Sam", "memory": "Rosa runs a small bakery by the sea. She is cheerful, and loves to talk about bread."}},
}

func TestReplies(t *testing.T) {
	for _, size := range []string{"135M", "360M"} {
		t.Run(size, func(t *testing.T) {
			repo := "HuggingFaceTB/SmolLM2-" + size + "-Instruct"
			dir := realmodel.Fetch(t, repo)
			for _, binary := range [][2]string{{"released", os.Getenv("RELEASED_BIN")}, {"current", harness.Binary(t)}} {
				t.Run(binary[0], func(t *testing.T) {
					require.NotEmpty(t, binary[1], "run make bench-replies")
					t.Setenv("TILTYARD_BIN", binary[1])
					s := harness.New(t, "--threads", *threads)
					s.Hub.Add(repo, string(dir))
					s.Start()
					slug := s.Admin.Finish("submissionCreate", harness.M{"modelRepo": repo})
					for _, persona := range personas {
						t.Run(persona.name, func(t *testing.T) { ask(t, s, slug, persona.fields, binary[0] == "current") })
					}
				})
			}
		})
	}
}

func ask(t *testing.T, s *harness.Server, slug string, persona harness.M, heldToTargets bool) {
	file, err := os.ReadFile("testdata/messages.txt")
	require.NoError(t, err)
	messages := strings.Split(strings.TrimSpace(string(file)), "\n")
	var count counts
	var transcript strings.Builder
	for seed, message := range messages {
		persona["messages"] = []harness.M{{"sender": "USER", "text": message}}
		text := s.Admin.Mutate("chat", harness.M{"submission": slug, "conversation": persona, "seed": seed}, "reply { text }").Get("reply.text").String()
		fmt.Fprintf(&transcript, "> %s %s\n%s\n\n", message, count.add(message, text), text)
	}
	path := filepath.Join(harness.Root(t), "bin", "replies", strings.ReplaceAll(strings.TrimPrefix(t.Name(), "TestReplies/"), "/", "-")+".txt")
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(transcript.String()), 0o644))

	t.Logf("Of %d replies, %d are empty, %d echo the user and %d end in mid-sentence. Of %d poems, %d have several lines.",
		len(messages), count.empty, count.echoes, count.unfinished, count.poems, count.poems-count.shortPoems)
	if heldToTargets {
		assert.Zero(t, count.empty+count.echoes+count.shortPoems)
		assert.LessOrEqual(t, count.unfinished, len(messages)/10)
	}
}

// counts judges by rules of its own, since the product's would agree with the product.
type counts struct{ empty, echoes, unfinished, poems, shortPoems int }

var (
	line     = regexp.MustCompile(`\S.*`)
	notAWord = regexp.MustCompile(`[^\pL\pN]+`)
	// finished matches closing punctuation, an emoji, the end of an action or of code, and an item of a list.
	finished = regexp.MustCompile("(?:[.!?…\\p{So}\\x{FE0F}][\"'”’)\\]*]*|[*)]|```|\n(?:\\d+\\.|[-*]) [^\n]*[^,:\n])$")
)

// add counts a reply, and returns its faults.
func (c *counts) add(message, reply string) (faults []string) {
	words := func(text string) string {
		return strings.TrimSpace(notAWord.ReplaceAllString(strings.ToLower(text), " "))
	}
	note := func(holds bool, count *int, fault string) {
		if holds {
			*count++
			faults = append(faults, fault)
		}
	}
	said, heard := words(reply), words(message)
	note(reply == "", &c.empty, "empty")
	note(reply == message || said != "" && (said == heard || strings.Count(said, " ") >= 2 && strings.Contains(heard, said)), &c.echoes, "echo")
	note(reply != "" && !finished.MatchString(reply), &c.unfinished, "mid-sentence")
	if strings.Contains(message, "poem") {
		c.poems++
		note(len(line.FindAllString(reply, -1)) < 3, &c.shortPoems, "few lines")
	}
	return faults
}
