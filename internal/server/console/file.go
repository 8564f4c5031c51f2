package console

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"strconv"
	"strings"
	"sync"
	"time"
)

// The system's table of types differs between machines, and a browser refuses a module of the wrong type.
var contentTypes = map[string]string{
	".css":     "text/css; charset=utf-8",
	".graphql": "text/plain; charset=utf-8",
	".html":    "text/html; charset=utf-8",
	".js":      "text/javascript; charset=utf-8",
	".svg":     "image/svg+xml",
	".txt":     "text/plain; charset=utf-8",
}

// file serves fixed content. A browser keeps it, and asks each time whether it has changed.
type file struct {
	contentType, policy string
	plain, gzipped      func() version
}

type version struct {
	content []byte
	etag    string
}

func newVersion(content []byte) version {
	sum := sha256.Sum256(content)
	return version{content, fmt.Sprintf(`"%x"`, sum[:12])}
}

func newFile(name string, content []byte, policy string) *file {
	return &file{
		contentType: contentTypes[path.Ext(name)], policy: policy,
		plain: sync.OnceValue(func() version { return newVersion(content) }),
		gzipped: sync.OnceValue(func() version {
			var packed bytes.Buffer
			writer := gzip.NewWriter(&packed)
			_, _ = writer.Write(content)
			_ = writer.Close()
			return newVersion(packed.Bytes())
		}),
	}
}

func (f *file) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Type", f.contentType)
	header.Set("Content-Security-Policy", f.policy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cache-Control", "no-cache")
	header.Add("Vary", "Accept-Encoding")
	pick := f.plain
	if acceptsGzip(r) {
		header.Set("Content-Encoding", "gzip")
		pick = f.gzipped
	}
	v := pick()
	header.Set("ETag", v.etag)
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(v.content))
}

func acceptsGzip(r *http.Request) bool {
	for coding := range strings.SplitSeq(r.Header.Get("Accept-Encoding"), ",") {
		name, weight, _ := strings.Cut(strings.ReplaceAll(coding, " ", ""), ";q=")
		if name == "gzip" {
			q, err := strconv.ParseFloat(weight, 64)
			return err != nil || q > 0
		}
	}
	return false
}

// mountFolder gives each file of a known type a route. Pages have their own routes and policies.
func mountFolder(mux *http.ServeMux, prefix string, folder fs.FS) {
	_ = fs.WalkDir(folder, ".", func(name string, _ fs.DirEntry, err error) error {
		if kind := path.Ext(name); contentTypes[kind] != "" && kind != ".html" {
			mux.Handle("GET "+prefix+name, newFile(name, must(fs.ReadFile(folder, name)), policy))
		}
		return err
	})
}
