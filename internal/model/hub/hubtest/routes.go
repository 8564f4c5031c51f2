package hubtest

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	metadataRoute = regexp.MustCompile(`^/api/models/(.+?)/revision/([^/]+)()$`)
	fileRoute     = regexp.MustCompile(`^(?:/api/resolve-cache/models)?/(.+?)/resolve/([^/]+)/(.+)$`)
)

// target is what a request asks for, as it was when the request came.
type target struct {
	repo   repo
	commit string
	files  map[string]file
	name   string // empty for the metadata
	mirror *Mirror
}

type refusal struct {
	status int
	code   string
}

func (s *Server) serveHub(w http.ResponseWriter, req *http.Request) {
	t, refused := s.find(req, true)
	// The Hub's rate limit comes before its check of access.
	metadata := metadataRoute.FindStringSubmatch(req.URL.EscapedPath())
	switch {
	case metadata != nil && s.nextFault(key(metadata[1], Metadata), true).refuse(w):
	case refused != nil:
		if refused.code != "" && t.mirror == nil {
			w.Header().Set("X-Error-Code", refused.code)
		}
		w.WriteHeader(refused.status)
	case t.name == "":
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(t.metadata())
	case t.mirror != nil || strings.HasPrefix(req.URL.Path, "/api/resolve-cache/"):
		if t.mirror != nil && t.mirror.NoListing {
			w.Header().Set("X-Repo-Commit", t.commit)
		}
		s.serveFile(w, req, t)
	default:
		s.redirect(w, t)
	}
}

// redirect sends large files to the second origin and small ones to a relative path.
func (s *Server) redirect(w http.ResponseWriter, t target) {
	f := t.files[t.name]
	base := "/api/resolve-cache/models"
	if f.large {
		base = s.cdnURL
		w.Header().Set("X-Linked-Size", strconv.Itoa(len(f.data)))
	}
	w.Header().Set("X-Repo-Commit", t.commit)
	w.Header().Set("X-Linked-Etag", strconv.Quote(f.hash))
	w.Header().Set("Location", base+(&url.URL{Path: "/" + t.repo.id + "/resolve/" + t.commit + "/" + t.name}).EscapedPath())
	w.WriteHeader(http.StatusFound)
}

func (s *Server) serveCDN(w http.ResponseWriter, req *http.Request) {
	if req.Header.Get("Authorization") != "" {
		s.t.Errorf("hubtest: a token followed the redirect to another origin: %s", req.URL.Path)
	}
	t, refused := s.find(req, false)
	if refused != nil {
		w.WriteHeader(refused.status)
		return
	}
	w.Header().Set("Etag", strconv.Quote(strings.Repeat("c", 64))) // Like the real one, it looks like the hash and is not.
	s.serveFile(w, req, t)
}

func (s *Server) find(req *http.Request, guarded bool) (target, *refusal) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := target{mirror: s.mirror}
	match := metadataRoute.FindStringSubmatch(req.URL.EscapedPath())
	if match == nil {
		match = fileRoute.FindStringSubmatch(req.URL.EscapedPath())
	}
	if match == nil {
		return t, &refusal{status: http.StatusNotFound}
	}
	revision, _ := url.PathUnescape(match[2])
	t.name, _ = url.PathUnescape(match[3])
	r := s.repos[strings.ToLower(match[1])]
	if guarded || r == nil {
		if refused := s.guard(r, strings.TrimPrefix(req.Header.Get("Authorization"), "Bearer "), t.name); refused != nil {
			return t, refused
		}
	}
	t.repo, t.commit = *r, r.refs[revision]
	if t.commit == "" && (s.mirror == nil || !s.mirror.NoCommits) {
		t.commit = revision
	}
	if t.files = r.commits[t.commit]; t.files == nil {
		return t, &refusal{http.StatusNotFound, "RevisionNotFound"}
	}
	if _, ok := t.files[t.name]; !ok && t.name != "" {
		return t, &refusal{http.StatusNotFound, "EntryNotFound"}
	}
	return t, nil
}

func (s *Server) guard(r *repo, token, name string) *refusal {
	reader := r != nil && slices.Contains(r.access.Readers, token)
	hidden := r == nil || (r.access.Private && !reader)
	gated := !hidden && r.access.Gated && !reader && name != "" && name != "README.md"
	switch {
	case s.mirror != nil && (hidden || gated):
		return &refusal{status: http.StatusForbidden}
	case token != "" && !s.tokens[token], hidden && token == "":
		return &refusal{status: http.StatusUnauthorized}
	case hidden:
		return &refusal{http.StatusNotFound, "RepoNotFound"}
	case gated && token == "":
		return &refusal{http.StatusUnauthorized, "GatedRepo"}
	case gated:
		return &refusal{http.StatusForbidden, "GatedRepo"}
	}
	return nil
}

func (t target) metadata() map[string]any {
	if t.mirror != nil && t.mirror.NoListing {
		return map[string]any{"id": t.repo.id}
	}
	var siblings []map[string]any
	for _, name := range slices.Sorted(maps.Keys(t.files)) {
		sibling, f := map[string]any{"rfilename": name}, t.files[name]
		if t.mirror == nil {
			sibling["size"], sibling["blobId"] = len(f.data), f.hash
			if f.large {
				sibling["blobId"], sibling["lfs"] = strings.Repeat("b", 40), map[string]any{"sha256": f.hash, "size": len(f.data)}
			}
		}
		siblings = append(siblings, sibling)
	}
	var gated any = false
	if t.repo.access.Gated {
		gated = "manual"
	}
	return map[string]any{"id": t.repo.id, "sha": t.commit, "private": t.repo.access.Private, "gated": gated, "siblings": siblings}
}
