package hub

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tiltyard/tiltyard/internal/fault"
)

// A checkpoint's folder holds one of these.
const (
	configFile  = "config.json"
	adapterFile = "adapter_config.json"
)

// remote is a checkpoint on the Hub. It does not change once resolve has returned.
type remote struct {
	client *Client
	ref    Ref
	token  string
	commit string
	// branch, where set, stands for the commit in requests, because a mirror serves no commits.
	branch string
	// files is keyed by the path in the repo, and is nil when the Hub gave no listing.
	files map[string]expectation
}

func (r *remote) revision() string { return cmp.Or(r.ref.Revision, defaultBranch) }

func (r *remote) path(name string) string { return path.Join(r.ref.Subfolder, name) }

func (r *remote) resolve(ctx context.Context) (*Checkpoint, error) {
	meta, err := r.describe(ctx)
	if err != nil {
		return nil, err
	}
	r.ref.Repo = meta.ID
	if commitPattern.MatchString(meta.Commit) {
		r.commit = meta.Commit
	} else if commitPattern.MatchString(r.ref.Revision) {
		r.commit = r.ref.Revision
	}
	if len(meta.Siblings) > 0 {
		r.files = make(map[string]expectation, len(meta.Siblings))
		for _, file := range meta.Siblings {
			if isPlainPath(file.Name) {
				r.files[file.Name] = file.expectation()
			}
		}
	}
	if err := r.proveAccess(ctx); err != nil {
		return nil, err
	}
	pinned := Ref{Repo: r.ref.Repo, Revision: r.commit, Subfolder: r.ref.Subfolder, File: r.ref.File}
	return &Checkpoint{Ref: pinned, Private: meta.Private, Gated: meta.isGated(), Source: r}, nil
}

// describe fetches the revision's metadata. Where a mirror refuses without a reason, the main branch
// tells whether the repo or the revision is missing, and may itself be the commit that is wanted.
func (r *remote) describe(ctx context.Context) (*metadata, error) {
	meta, err := r.metadata(ctx, r.revision())
	if !errors.Is(err, errUnexplained) || r.revision() == defaultBranch {
		return meta, err
	}
	if meta, err = r.metadata(ctx, defaultBranch); err != nil {
		return nil, err
	}
	if meta.Commit != r.ref.Revision && (meta.Commit != "" || !commitPattern.MatchString(r.ref.Revision)) {
		return nil, r.noRevision()
	}
	return meta, nil
}

// proveAccess fetches the first byte of a file, since a gated repo shows its listing to anyone.
// That also settles the route by which the files come, and the commit if the metadata had none.
func (r *remote) proveAccess(ctx context.Context) error {
	name, err := r.witness()
	if err != nil {
		return err
	}
	err = r.proveWith(ctx, name)
	if r.files == nil && fault.Is(err, fault.FileNotFound) {
		r.branch = ""
		if adapterErr := r.proveWith(ctx, adapterFile); !fault.Is(adapterErr, fault.FileNotFound) {
			return adapterErr
		}
	}
	return err
}

func (r *remote) proveWith(ctx context.Context, name string) (err error) {
	if r.commit == "" {
		if r.commit, err = r.probe(ctx, name); err != nil {
			return r.blameFolder(err)
		}
		if !commitPattern.MatchString(r.commit) {
			return unpinnable(r.ref.Repo)
		}
	}
	if _, err = r.probe(ctx, name); errors.Is(err, errUnexplained) {
		r.branch = r.revision()
		if strings.HasPrefix(r.commit, r.branch) {
			r.branch = defaultBranch
		}
		_, err = r.probe(ctx, name)
	}
	return r.blameFolder(err)
}

// probe returns the commit that the Hub says a file came from.
func (r *remote) probe(ctx context.Context, name string) (commit string, err error) {
	s, err := r.stream(ctx, name, 0, 1)
	if err != nil {
		return "", err
	}
	defer s.Close()
	_, _ = s.answer.Read(make([]byte, 1)) // A drained connection is used again.
	return s.answer.hub.Get("X-Repo-Commit"), nil
}

// witness picks a file that a gate would hold back. Without a config.json any other will do, so that
// the converter gets to say what kind of repo this is.
func (r *remote) witness() (string, error) {
	if name, found := r.ggufWitness(); found {
		return name, nil
	}
	if _, listed := r.files[r.path(configFile)]; listed || r.files == nil {
		return configFile, nil
	}
	if _, listed := r.files[r.path(adapterFile)]; listed {
		return adapterFile, nil
	}
	if len(r.checkpointFolders()) == 0 {
		for _, file := range r.Files() {
			if slices.Contains([]string{".json", ".safetensors", ".bin", ".gguf", ".pt", ".pth"}, path.Ext(file.Name)) {
				return file.Name, nil
			}
		}
	}
	return "", r.blameFolder(r.noFile(configFile))
}

func (r *remote) checkpointFolders() []string {
	folders := map[string]bool{}
	for name := range r.files {
		if base := path.Base(name); base == configFile || base == adapterFile {
			folders[path.Dir(name)] = true
		}
	}
	return slices.Sorted(maps.Keys(folders))
}

// blameFolder adds the cure to the fault of a missing config.json.
func (r *remote) blameFolder(err error) error {
	if !fault.Is(err, fault.FileNotFound) {
		return err
	}
	f := fault.As(err).At(FieldSubfolder)
	if folders := r.checkpointFolders(); len(folders) > 0 {
		return f.WithHint("Set the subfolder to one that holds a checkpoint: %q.", folders[:min(len(folders), 5)])
	}
	if r.ref.Subfolder == "" {
		f = f.At(FieldRepo)
	}
	return f.WithHint("Give a repo and subfolder that hold a checkpoint saved by transformers.")
}

// checkCommit makes sure that a file that was asked for by branch came from the pinned commit.
func (r *remote) checkCommit(ctx context.Context, a *answer) error {
	if r.branch == "" {
		return nil
	}
	served := a.hub.Get("X-Repo-Commit")
	if served == "" {
		meta, err := r.metadataOnce(ctx, r.branch)
		if err != nil {
			return err
		}
		served = meta.Commit
	}
	switch served {
	case r.commit:
		return nil
	case "":
		return unpinnable(r.ref.Repo)
	}
	return fault.New(fault.RevisionNotFound, "The Hub's mirror no longer serves commit %.12s of %s.", r.commit, r.ref.Repo).
		WithHint("Submit the repo without a revision to get its present version.").At(FieldRevision)
}

func unpinnable(repo string) *fault.Error {
	return fault.New(fault.RevisionNotFound, "The Hub's mirror does not say which commit of %s it serves.", repo).
		WithHint("Give a full commit hash as the revision, or ask the operator for another mirror.").At(FieldRevision)
}
