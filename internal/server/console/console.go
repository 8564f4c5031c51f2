// Package console serves the two pages of the binary: the console and GraphiQL.
// Both are clients of the public API alone, so this package knows nothing of the services.
package console

import (
	"embed"
	"io/fs"
	"net/http"
)

//go:embed web
var web embed.FS

// bundle always holds pins.json, and the pinned files if they were fetched before the build.
//
//go:embed bundle
var bundle embed.FS

// policy lets a page run its own files and talk to its own server. With no Trusted Types policy
// allowed, the browser refuses every way of turning a string into markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Mount adds the routes /, /graphiql and /console/.
func Mount(mux *http.ServeMux) { mount(mux, must(fs.Sub(bundle, "bundle"))) }

func mount(mux *http.ServeMux, bundle fs.FS) {
	mux.Handle("GET /{$}", newFile("index.html", must(web.ReadFile("web/index.html")), policy))
	mux.Handle("GET /graphiql", graphiQLPage(bundle))
	mux.HandleFunc("GET /graphiql/{$}", redirectToGraphiQL)
	mountFolder(mux, "/console/", must(fs.Sub(web, "web")))
	mountFolder(mux, "/console/bundle/", bundle)
}

// must is for what is compiled into the binary, and so cannot fail once the package's tests pass.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
