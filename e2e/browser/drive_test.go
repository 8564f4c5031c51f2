//go:build browser

// Package browser_test uses the console and GraphiQL in headless Chromium. Each test sets up a
// server, and a script of the same topic then drives the pages.
package browser_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/serving/remote/remotetest"
)

type M = harness.M

// cues are what a script can have the test do, by name. The script waits until it is done.
type cues map[string]func()

// drive runs a script, which is given the facts, the server's address and the admin's key.
func drive(t *testing.T, s *harness.Server, script string, facts M, cues cues) {
	t.Helper()
	given := M{"url": s.URL, "adminKey": harness.AdminKey}
	maps.Copy(given, facts)
	encoded, err := json.Marshal(given)
	require.NoError(t, err)

	ctx, cancel := context.WithTimeout(t.Context(), 3*harness.Patience)
	defer cancel()
	command := exec.CommandContext(ctx, "node", script, string(encoded))
	// Playwright closes its browser on this signal.
	command.Cancel = func() error { return command.Process.Signal(os.Interrupt) }
	var complaints bytes.Buffer
	command.Stderr = &complaints
	answers, err := command.StdinPipe()
	require.NoError(t, err)
	asked, err := command.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, command.Start())

	for lines := bufio.NewScanner(asked); lines.Scan(); {
		require.Contains(t, cues, lines.Text())
		cues[lines.Text()]()
		fmt.Fprintln(answers)
	}
	err = command.Wait()
	require.NoError(t, err, complaints.String())
}

// enter deploys an endpoint that answers by a script, and returns its slug.
func enter(t *testing.T, s *harness.Server, name, displayName string, script func(remotetest.Request) remotetest.Answer) string {
	t.Helper()
	return s.Admin.Finish("endpointCreate", M{"name": name, "displayName": displayName, "url": remotetest.New(t, script).URL, "model": remotetest.Model})
}

// vote has the admin open a battle and vote on it.
func vote(s *harness.Server, outcome string) {
	battle := s.Admin.Mutate("battleCreate", M{"conversation": harness.Conversation("Hello")}, "battle { id }").Get("battle.id").String()
	s.Admin.Mutate("battleVote", M{"battle": battle, "outcome": outcome}, "")
}
