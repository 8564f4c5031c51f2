package measure

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/probe"
	"github.com/tiltyard/tiltyard/internal/prompt"
)

// takes passes time on synctest's clock.
func takes(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// replying returns a subject that needs the same time for every reply.
func replying(d time.Duration, reply func(last string) string) Subject {
	return Subject{Reply: func(ctx context.Context, c prompt.Conversation) (string, error) {
		if err := takes(ctx, d); err != nil {
			return "", err
		}
		return reply(lastMessage(c)), nil
	}}
}

func echo(last string) string { return last }

// interrupting is a Quiet that cancels every unit's first attempt, and then waits out an hour of live chat.
func interrupting(after time.Duration) func(context.Context, func(context.Context) error) error {
	return func(ctx context.Context, work func(context.Context) error) error {
		first, cancel := context.WithTimeout(ctx, after)
		defer cancel()
		_ = work(first) // Repeated even if it finished, which a real interruption can also cause.
		time.Sleep(time.Hour)
		return work(ctx)
	}
}

// numbered returns probes whose messages are "0", "1" and so on.
func numbered(n int) []probe.Probe {
	probes := make([]probe.Probe, n)
	for i := range probes {
		probes[i].Conversation.Messages = turns(strconv.Itoa(i))
	}
	return probes
}

func readReference(t *testing.T, into any) {
	t.Helper()
	data, err := os.ReadFile("../../../shared/reference/figures.json")
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("the reference figures are absent")
	}
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, into))
}

// watchProgress records a subject's reports, and checks that they only go forward.
func watchProgress(t *testing.T, s *Subject) *[][2]int {
	t.Helper()
	var reports [][2]int
	s.Progress = func(done, total int) {
		require.LessOrEqual(t, done, total)
		if len(reports) > 0 {
			require.GreaterOrEqual(t, done, reports[len(reports)-1][0])
		}
		reports = append(reports, [2]int{done, total})
	}
	return &reports
}
