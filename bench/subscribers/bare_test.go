//go:build bench

package subscribers_test

import (
	"bufio"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/require"
)

const bareServer = "TILTYARD_BENCH_BARE_SERVER"

func TestMain(m *testing.M) {
	if os.Getenv(bareServer) != "" {
		serveBare()
		return
	}
	os.Exit(m.Run())
}

// bareBroadcast measures what this machine takes to carry ready-made messages of the same size to the
// same crowd, with no database and no GraphQL.
func bareBroadcast(t *testing.T) []time.Duration {
	command := exec.CommandContext(t.Context(), os.Args[0])
	command.Env = append(os.Environ(), bareServer+"=1")
	in, err := command.StdinPipe()
	require.NoError(t, err)
	out, err := command.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, command.Start())
	defer command.Wait() //nolint:errcheck // The crowd would show a failure.
	defer in.Close()
	url, err := bufio.NewReader(out).ReadString('\n')
	require.NoError(t, err)

	crowd := join(t, strings.TrimSpace(url), "")
	everySecond(func() { fmt.Fprintln(in, "next") })
	fmt.Fprintln(in, "complete")
	return crowd.finish(t)
}

// serveBare sends everyone a message for each line of its input, of the type that the line names.
func serveBare() {
	message := func(kind string, done int) []byte {
		return fmt.Appendf(nil, `{"type":%q,"id":"1","payload":{"data":{"runEvents":{"cursor":"%044d","at":%q,"kind":"PROGRESS","stage":"SAFETY",`+
			`"status":null,"message":null,"progress":{"done":%[2]d,"total":5000,"unit":"samples"}}}}}`, kind, done, time.Now().Format(time.RFC3339Nano))
	}
	var mu sync.Mutex
	var conns []*websocket.Conn
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{"graphql-transport-ws"}}); err == nil {
			mu.Lock()
			defer mu.Unlock()
			conns = append(conns, conn)
			_ = conn.Write(context.Background(), websocket.MessageText, message("next", 0))
		}
	}))
	fmt.Println(server.URL)
	for lines, done := bufio.NewScanner(os.Stdin), 1; lines.Scan(); done++ {
		data := message(lines.Text(), done)
		mu.Lock()
		for _, conn := range conns {
			_ = conn.Write(context.Background(), websocket.MessageText, data)
		}
		mu.Unlock()
	}
}
