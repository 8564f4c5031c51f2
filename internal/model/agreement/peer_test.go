package agreement

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/model/quant"
	"github.com/tiltyard/tiltyard/internal/model/tiny"
	"github.com/tiltyard/tiltyard/internal/serving"
)

func TestPeerLlamaServerLoadsEveryArchitecture(t *testing.T) {
	program := llamaServer(t)
	eachCheckpoint(t, func(t *testing.T, dir model.Dir, g golden) {
		path, info, h := modeltest.Convert(t, dir, quant.SchemeF16)
		client, url := startPeer(t, program, path, info)
		g.checkIDs(t, client, path, info)
		compared := 0
		for _, c := range g.Cases {
			switch {
			case c.Logits != nil:
				require.InDeltaSlice(t, c.Logits, c.logits(t, client, h), 0.03, "%q", c.Text)
			case c.Top != nil && isWholeText(t, url, c.Top[0]):
				require.InDeltaSlice(t, c.LogProbs, c.logProbs(t, client), 0.03, "%q", c.Text)
			default:
				continue
			}
			compared++
		}
		require.Positive(t, compared)
	})
}

// isWholeText is false for a token that holds part of a character. Random weights often favour one,
// and llama-server gives no log-probabilities for a reply that is not UTF-8.
func isWholeText(t *testing.T, url string, id int32) bool {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url+"/detokenize", strings.NewReader(fmt.Sprintf(`{"tokens":[%d]}`, id)))
	require.NoError(t, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	require.Equal(t, http.StatusOK, response.StatusCode)
	var answer struct{ Content string }
	require.NoError(t, json.NewDecoder(response.Body).Decode(&answer))
	return !strings.ContainsRune(answer.Content, utf8.RuneError)
}

func TestPeerLlamaServerLoadsEveryScheme(t *testing.T) {
	program := llamaServer(t)
	dir := modeltest.Write(t, modeltest.Options{Shape: tiny.Shape{Hidden: 256, FeedForward: 288, Heads: 4}})
	for _, scheme := range quant.Schemes() {
		t.Run(string(scheme), func(t *testing.T) {
			path, info, _ := modeltest.Convert(t, dir, scheme)
			client, _ := startPeer(t, program, path, info)
			requireAnswers(t, client, info)
		})
	}
}

func llamaServer(t *testing.T) string {
	t.Helper()
	program, err := exec.LookPath("llama-server")
	if err != nil {
		t.Skip("llama-server is not on the PATH")
	}
	return program
}

func startPeer(t *testing.T, program, path string, info model.Info) (client *serving.Client, url string) {
	t.Helper()
	args := strings.Fields("--host 127.0.0.1 --port 0 -t 1 -c 512 -np 2 -kvu -fit off --no-warmup -m")
	args = append(args, path)
	if info.IsClassifier() {
		args = append(args, "--embeddings", "--pooling", map[model.Pooling]string{model.PoolFirst: "cls", model.PoolLast: "last"}[info.Pooling])
	}
	command := exec.CommandContext(t.Context(), program, args...)
	stderr, err := command.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, command.Start())
	t.Cleanup(func() { _ = command.Wait() })

	var log strings.Builder
	listening, lines := regexp.MustCompile(`listening on (http://127\.0\.0\.1:\d+)`), bufio.NewScanner(stderr)
	for lines.Scan() {
		log.WriteString(lines.Text() + "\n")
		if match := listening.FindStringSubmatch(lines.Text()); match != nil {
			// A full pipe would block the server.
			go func() { _, _ = io.Copy(io.Discard, stderr) }()
			client = serving.NewClient(match[1], "")
			t.Cleanup(client.Close)
			require.Eventually(t, func() bool { return client.Health(t.Context()) == nil }, time.Minute, 20*time.Millisecond)
			return client, match[1]
		}
	}
	require.FailNow(t, "llama-server ended before it listened", log.String())
	return nil, ""
}
