package hub_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/hub"
	"github.com/tiltyard/tiltyard/internal/model/hub/hubtest"
)

func TestResolvePinsTheCommit(t *testing.T) {
	t.Parallel()
	server, first := setup(t)
	checkpoint := resolve(t, server.Config(), hub.Ref{Repo: "https://elsewhere.invalid/acme/tiny"})
	assert.Equal(t, hub.Ref{Repo: repo, Revision: first}, checkpoint.Ref)
	assert.Equal(t, []model.File{{Name: "config.json", Size: int64(len(config))}, {Name: "empty"}, {Name: weightsFile, Size: weightsSize}},
		checkpoint.Source.Files())
	assert.Zero(t, server.Bytes(repo, weightsFile))

	server.Tag(repo, "refs/pr/1", first)
	second := server.Add(repo, writeFiles(t, t.TempDir(), map[string]string{"config.json": "{}"}))
	requireContent(t, checkpoint.Source, "config.json", config)
	assert.Equal(t, second, resolve(t, server.Config(), hub.Ref{Repo: repo}).Revision)
	assert.Equal(t, first, resolve(t, server.Config(), hub.Ref{Repo: repo, Revision: "refs/pr/1"}).Revision)
}

func TestResolveProvesAccess(t *testing.T) {
	t.Parallel()
	private, gated := hubtest.Access{Private: true, Readers: []string{"hf_own"}}, hubtest.Access{Gated: true, Readers: []string{"hf_own"}}
	for name, c := range map[string]struct {
		access hubtest.Access
		ref    hub.Ref
		token  string
		code   fault.Code
		field  string
	}{
		"missing":              {ref: hub.Ref{Repo: "acme/none"}, code: fault.RepoNotFound, field: hub.FieldRepo},
		"bad revision":         {ref: hub.Ref{Repo: repo, Revision: "v9"}, code: fault.RevisionNotFound, field: hub.FieldRevision},
		"bad subfolder":        {ref: hub.Ref{Repo: repo, Subfolder: "x"}, code: fault.FileNotFound, field: hub.FieldSubfolder},
		"unknown token":        {ref: hub.Ref{Repo: repo}, token: "hf_typo", code: fault.InvalidInput, field: hub.FieldToken},
		"malformed token":      {ref: hub.Ref{Repo: repo}, token: "hf_a\nb", code: fault.InvalidInput, field: hub.FieldToken},
		"private":              {access: private, ref: hub.Ref{Repo: repo}, code: fault.RepoNotFound, field: hub.FieldRepo},
		"private to the token": {access: private, ref: hub.Ref{Repo: repo}, token: "hf_other", code: fault.RepoNotFound, field: hub.FieldRepo},
		"gated":                {access: gated, ref: hub.Ref{Repo: repo}, code: fault.RepoGated, field: hub.FieldRepo},
		"gated to the token":   {access: gated, ref: hub.Ref{Repo: repo}, token: "hf_other", code: fault.RepoGated, field: hub.FieldRepo},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, _ := setup(t)
			server.AddTokens("hf_own", "hf_other")
			server.SetAccess(repo, c.access)
			client := newClient(t, server.Config())

			own, err := client.Resolve(t.Context(), hub.Ref{Repo: repo}, "hf_own\n")
			require.NoError(t, err)
			assert.Equal(t, c.access.Private, own.Private)
			assert.Equal(t, c.access.Gated, own.Gated)
			requireContent(t, own.Source, weightsFile, weights())

			_, err = client.Resolve(t.Context(), c.ref, c.token)
			f := requireFault(t, err, c.code, c.field)
			assert.False(t, f.Passing)
			assert.NotEmpty(t, f.Hint)
			assert.NotContains(t, f.Error(), "hf_")
		})
	}
}

func TestResolveSubfolders(t *testing.T) {
	t.Parallel()
	server := hubtest.New(t)
	server.Add(repo, writeFiles(t, t.TempDir(), map[string]string{"results.json": "{}", "step #1/config.json": config}))
	server.Add("acme/adapter", writeFiles(t, t.TempDir(), map[string]string{"adapter_config.json": "{}"}))

	source := resolve(t, server.Config(), hub.Ref{Repo: repo, Subfolder: "./step #1/"}).Source
	assert.Len(t, source.Files(), 1)
	requireContent(t, source, "config.json", config)
	_, err := source.Open(t.Context(), "../results.json")
	_ = requireFault(t, err, fault.InvalidModel, "")

	_, err = newClient(t, server.Config()).Resolve(t.Context(), hub.Ref{Repo: repo}, "")
	assert.Contains(t, requireFault(t, err, fault.FileNotFound, hub.FieldSubfolder).Hint, "step #1")
	assert.Len(t, resolve(t, server.Config(), hub.Ref{Repo: "acme/adapter"}).Source.Files(), 1, "the converter names this kind of repo")
}

func TestMirrors(t *testing.T) {
	t.Parallel()
	for name, mirror := range map[string]hubtest.Mirror{
		"plain": {}, "no ranges": {NoRanges: true}, "no listing": {NoListing: true}, "no commits": {NoCommits: true},
		"nothing": {NoRanges: true, NoListing: true, NoCommits: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, commit := setup(t)
			server.SetMirror(mirror)
			first := resolve(t, server.Config(), hub.Ref{Repo: repo})
			require.Equal(t, commit, first.Revision)
			source := resolve(t, server.Config(), first.Ref).Source
			server.Script(repo, weightsFile, hubtest.CutShort(70_000), hubtest.CutShort(10))
			requireContent(t, source, weightsFile, weights())
			checkPeeks(t, source)

			client := newClient(t, server.Config())
			_, err := client.Resolve(t.Context(), hub.Ref{Repo: "acme/other"}, "")
			assert.False(t, requireFault(t, err, fault.Forbidden, hub.FieldRepo).Passing)
			_, err = client.Resolve(t.Context(), hub.Ref{Repo: repo, Revision: "v9"}, "")
			_ = requireFault(t, err, fault.RevisionNotFound, hub.FieldRevision)

			server.Add(repo, writeFiles(t, t.TempDir(), map[string]string{"config.json": "{}"}))
			if !mirror.NoCommits {
				requireContent(t, source, "config.json", config)
				return
			}
			_, err = source.Open(t.Context(), "config.json")
			_ = requireFault(t, err, fault.RevisionNotFound, hub.FieldRevision)
		})
	}
}

func TestResolveWhenTheHubIsOutOfOrder(t *testing.T) {
	t.Parallel()
	for name, handler := range map[string]http.HandlerFunc{
		"hangs up":      func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"login page":    func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("<html>")) },
		"redirect loop": func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, r.URL.Path, http.StatusFound) },
		"silent":        func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := httptest.NewServer(handler)
			defer server.Close()
			ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
			defer cancel()
			_, err := newClient(t, hub.Config{Endpoint: server.URL, Backoff: time.Millisecond}).Resolve(ctx, hub.Ref{Repo: repo}, "")
			assert.True(t, requireFault(t, err, fault.HubUnavailable, "").Passing)
		})
	}
}
