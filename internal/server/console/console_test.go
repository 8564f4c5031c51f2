package console

import (
	"compress/gzip"
	"encoding/json"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func get(handler http.Handler, path string, headers ...string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(http.MethodGet, path, nil)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, request)
	return response
}

func mounted() http.Handler {
	mux := http.NewServeMux()
	Mount(mux)
	return mux
}

func TestTheConsoleIsServedUnderItsPolicy(t *testing.T) {
	t.Parallel()
	mux := mounted()

	page := get(mux, "/")
	require.Equal(t, http.StatusOK, page.Code)
	assert.Contains(t, page.Header().Get("Content-Security-Policy"), "default-src 'none'; script-src 'self';")
	assert.NotContains(t, page.Header().Get("Content-Security-Policy"), "unsafe")
	assert.Equal(t, "text/javascript; charset=utf-8", get(mux, "/console/api/client.js").Header().Get("Content-Type"))

	for _, path := range []string{"/nothing", "/console/", "/console/api/", "/console/index.html", "/graphiql/x", "/console/graphiql/index.html"} {
		assert.Equal(t, http.StatusNotFound, get(mux, path).Code, path)
	}
}

func TestGraphiQLIsFoundWithASlashAtTheEnd(t *testing.T) {
	t.Parallel()
	answer := get(mounted(), "/graphiql/")
	assert.Equal(t, http.StatusFound, answer.Code)
	assert.Equal(t, "../graphiql", answer.Header().Get("Location"))
}

func TestAFileIsCompressedOnRequestAndSentOnce(t *testing.T) {
	t.Parallel()
	mux, path := mounted(), "/console/api/client.js"

	plain, packed := get(mux, path, "Accept-Encoding", "br, gzip; q=0"), get(mux, path, "Accept-Encoding", "deflate, gzip")
	assert.Empty(t, plain.Header().Get("Content-Encoding"))
	assert.Equal(t, "gzip", packed.Header().Get("Content-Encoding"))
	assert.Equal(t, plain.Body.Bytes(), must(io.ReadAll(must(gzip.NewReader(packed.Body)))))

	assert.Equal(t, http.StatusNotModified, get(mux, path, "If-None-Match", plain.Header().Get("ETag")).Code)
	assert.Equal(t, http.StatusOK, get(mux, path, "If-None-Match", packed.Header().Get("ETag")).Code)
}

func TestGraphiQLComesFromTheBinaryOrElseFromTheCDN(t *testing.T) {
	t.Parallel()
	script := []byte("the pinned script")
	pins := must(json.Marshal([]pin{{"editor@1.2.3", "umd/editor.js", integrity(script)}}))
	const remote = "https://cdn.jsdelivr.net/npm/editor@1.2.3/umd/editor.js"

	for name, c := range map[string]struct {
		content      []byte
		url, sources string
	}{
		"fetched":         {script, "console/bundle/editor.js", "script-src 'self';"},
		"not fetched":     {nil, remote, "script-src 'self' " + remote + ";"},
		"of an older pin": {[]byte("another script"), remote, "script-src 'self' " + remote + ";"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			bundle := fstest.MapFS{"pins.json": {Data: pins}}
			if c.content != nil {
				bundle["editor.js"] = &fstest.MapFile{Data: c.content}
			}
			mux := http.NewServeMux()
			mount(mux, bundle)

			page := get(mux, "/graphiql")
			assert.Contains(t, html.UnescapeString(page.Body.String()), `src="`+c.url+`" integrity="`+integrity(script)+`"`)
			assert.Contains(t, page.Header().Get("Content-Security-Policy"), c.sources)
			if c.url != remote {
				assert.Equal(t, script, get(mux, "/"+c.url).Body.Bytes())
			}
		})
	}
}
