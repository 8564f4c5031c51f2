package resend_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/serving/resend"
)

func TestOnlyAFailureOnAKeptConnectionIsRepeated(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if slices.Contains([]int32{1, 3, 5, 6}, requests.Add(1)) {
			panic(http.ErrAbortHandler)
		}
		size, _ := io.Copy(io.Discard, r.Body)
		fmt.Fprint(w, size)
	}))
	defer server.Close()
	client := &http.Client{Transport: resend.Transport{Transport: &http.Transport{}}}
	defer client.CloseIdleConnections()
	post := func(size int) string {
		req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL, strings.NewReader(strings.Repeat("x", size)))
		require.NoError(t, err)
		resp, err := client.Do(req)
		if err != nil {
			return fmt.Sprint("failed at request ", requests.Load())
		}
		defer resp.Body.Close()
		answer, err := io.ReadAll(resp.Body)
		require.NoError(t, err)
		return string(answer)
	}

	assert.Equal(t, "failed at request 1", post(10))
	assert.Equal(t, "10", post(10))
	assert.Equal(t, "100000", post(100_000))
	assert.Equal(t, "failed at request 6", post(10))
}
