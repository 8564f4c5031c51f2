//go:build bench

package subscribers_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/tiltyard/tiltyard/e2e/harness"
)

const boardRows = 50

// boardPage is what the console shows, behind the time of the fit.
const boardPage = `{ leaderboard {
	updatedAt totalCount groups pageInfo { hasNextPage endCursor } seatEffect { value } lengthEffect { value }
	edges { node {
		rank bestRank worstRank group eligible rating { value low high }
		submission {
			slug displayName kind status modelSize numBattles winRatio ineligibleReason
			developer { uid } familyFriendly { score } profile { throughputAtTarget }
		}
	} }
} }`

// People without a key watch the leaderboard, while one voter changes it once a second.
func TestLeaderboard(t *testing.T) {
	s := harness.Start(t, "--runtime=none", "--log-level=warn", "--retirements-per-day=0")
	app, models := s.Account("app", "FRONTEND"), s.Contestants()
	for i := range boardRows {
		models.Add(fmt.Sprint("model-", i), 1000+float64(i))
	}
	app.Play(20 * boardRows)
	page := app.Do(boardPage, nil)
	require.Len(t, page.Get("leaderboard.edges").Array(), boardRows)

	const queries = 200
	queried := processorTime(t, s.PID())
	for range queries {
		s.Client("").Do(boardPage, nil)
	}
	queried = (processorTime(t, s.PID()) - queried) / queries

	memory := watchMemory(t, s.PID())
	watchers := make([]watcher, *subscribers)
	dialEach(t, func(i int) error { return watchers[i].join(t, s.URL) })
	pages := func() (n int64) {
		for i := range watchers {
			n += watchers[i].pages.Load()
		}
		return n
	}

	var votes []time.Duration
	start, used, sent := time.Now(), processorTime(t, s.PID()), pages()
	everySecond(func() {
		battle, asked := app.Battle("ann", "Hello."), time.Now()
		app.Vote("ann", battle, "A")
		votes = append(votes, time.Since(asked))
	})
	took, used, sent := time.Since(start), processorTime(t, s.PID())-used, pages()-sent
	slices.Sort(votes)
	last := app.Do(boardPage, nil).Get("leaderboard.updatedAt").Time().UnixNano()
	harness.Until(t, "everyone has the last board", func() bool {
		for i := range watchers {
			if watchers[i].newest.Load() < last {
				return false
			}
		}
		return true
	})
	peak, rate := memory(), float64(sent)/float64(len(watchers))/took.Seconds()

	var report strings.Builder
	fmt.Fprintf(&report, "%d websockets, pages of %d rows and %d bytes, %d processors shared with the clients\n", len(watchers), boardRows, len(page.Raw), runtime.NumCPU())
	fmt.Fprintf(&report, "pages a second to each: %.2f\n", rate)
	fmt.Fprintf(&report, "server's processor time a page: %.0f µs, and %.0f µs as a query (%.1f times as much)\n", used*1e6/float64(sent), queried*1e6, queried*float64(sent)/used)
	fmt.Fprintf(&report, "a vote meanwhile: p50 %v, most %v\n", at(votes, .5), at(votes, 1))
	fmt.Fprintf(&report, "resident MiB at the peak: %.0f", peak/mib)
	t.Log("\n" + report.String())

	assert.Greater(t, rate, 0.8)
	assert.Less(t, peak, 1e9)
}

// A watcher counts its pages, and knows when the newest was fitted.
type watcher struct{ pages, newest atomic.Int64 }

// join returns once the first page has come.
func (w *watcher) join(t *testing.T, url string) error {
	conn, err := subscribe(t, url, "", "subscription "+boardPage, nil)
	for err == nil && w.pages.Load() == 0 {
		err = w.read(conn)
	}
	if err == nil {
		go func() {
			// One that ends early never gets the last board.
			for w.read(conn) == nil { //nolint:revive // The reading is the work.
			}
		}()
	}
	return err
}

// read looks only at the start of a message, to leave the processors to the server.
func (w *watcher) read(conn *websocket.Conn) error {
	conn.SetReadLimit(-1)
	_, message, err := conn.Reader(context.Background())
	if err != nil {
		return err
	}
	head, err := io.ReadAll(io.LimitReader(message, 256))
	if err == nil {
		_, err = io.Copy(io.Discard, message)
	}
	switch kind, fitted := gjson.GetBytes(head, "type").Str, gjson.GetBytes(head, "payload.data.leaderboard.updatedAt"); {
	case fitted.Exists():
		w.pages.Add(1)
		w.newest.Store(fitted.Time().UnixNano())
	case kind == "next" || kind == "error":
		return errors.New(string(head))
	}
	return err
}
