package client

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// cutting drops its connection at its first write, of which it sends so many bytes.
type cutting struct {
	http.ResponseWriter
	after int
}

func (c cutting) Write(p []byte) (int, error) {
	n, _ := c.ResponseWriter.Write(p[:min(len(p), c.after)])
	_ = http.NewResponseController(c.ResponseWriter).Flush()
	return n, io.ErrClosedPipe
}

func TestADownloadGoesOnWhereItBrokeUnlessTheFileHasChanged(t *testing.T) {
	t.Parallel()
	const content = "the weights of a model"
	for _, changes := range []bool{false, true} {
		var requests atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Disposition", "attachment; filename=model.gguf")
			w.Header().Set("ETag", `"first"`)
			if requests.Add(1) > 1 && changes {
				w.Header().Set("ETag", `"second"`)
			}
			http.ServeContent(cutting{w, 8}, r, "model.gguf", time.Time{}, strings.NewReader(content))
		}))
		defer server.Close()
		c, err := New(server.URL, "")
		require.NoError(t, err)
		weights, err := c.Weights(t.Context(), "model_v1", nil)
		require.NoError(t, err)

		got, err := io.ReadAll(weights)

		require.NoError(t, weights.Close())
		if changes {
			require.ErrorContains(t, err, "changed meanwhile")
			continue
		}
		require.NoError(t, err)
		assert.Equal(t, content, string(got))
		assert.EqualValues(t, 3, requests.Load())
	}
}
