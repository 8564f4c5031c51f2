package console

import (
	"bytes"
	"crypto/sha512"
	"encoding/base64"
	"encoding/json"
	"html/template"
	"io/fs"
	"net/http"
	"path"
	"strings"
)

const cdn = "https://cdn.jsdelivr.net/npm/"

// pin names one file of an npm package. The same hash holds for the embedded copy and the CDN's.
type pin struct {
	Package, Path, Integrity string
}

func integrity(content []byte) string {
	sum := sha512.Sum384(content)
	return "sha384-" + base64.StdEncoding.EncodeToString(sum[:])
}

// graphiQLPage links each pinned file in the binary if it is there and whole, and else on the CDN.
func graphiQLPage(bundle fs.FS) http.Handler {
	var pins []pin
	must(0, json.Unmarshal(must(fs.ReadFile(bundle, "pins.json")), &pins))

	type link struct{ URL, Integrity string }
	links := map[string][]link{}
	sources := map[string]string{}
	for _, p := range pins {
		name, kind := path.Base(p.Path), strings.TrimPrefix(path.Ext(p.Path), ".")
		url := "console/bundle/" + name
		if content, err := fs.ReadFile(bundle, name); err != nil || integrity(content) != p.Integrity {
			url = cdn + p.Package + "/" + p.Path
			sources[kind] += " " + url
		}
		links[kind] = append(links[kind], link{url, p.Integrity})
	}

	var page bytes.Buffer
	must(0, must(template.ParseFS(web, "web/graphiql/index.html")).Execute(&page, links))
	// GraphiQL writes style elements, and its style sheet holds its fonts.
	return newFile("index.html", page.Bytes(), "default-src 'none'; script-src 'self'"+sources["js"]+
		"; style-src 'self' 'unsafe-inline'"+sources["css"]+"; font-src data:; img-src 'self' data:; connect-src 'self'; "+
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'")
}

// redirectToGraphiQL answers the address with a slash at its end, under which the page's relative links would break.
// http.Redirect would make the target absolute, and lose the path that a proxy serves the page under.
func redirectToGraphiQL(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Location", "../graphiql")
	w.WriteHeader(http.StatusFound)
}
