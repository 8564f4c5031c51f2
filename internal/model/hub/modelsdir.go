package hub

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/singleflight"

	"github.com/tiltyard/tiltyard/internal/fault"
)

// localPrefix keeps a folder's revision apart from every commit of the Hub's repo of the same name.
const localPrefix = "local-"

// InModelsFolder reports whether a pinned ref is that of a folder of the operator's.
func (r Ref) InModelsFolder() bool {
	digest, local := strings.CutPrefix(r.Revision, localPrefix)
	return local && commitPattern.MatchString(digest)
}

// modelsDir is the operator's folder of checkpoints.
type modelsDir struct {
	root    string // absolute, with links resolved
	hashing singleflight.Group
	hashes  sync.Map // path to localFile
}

// localFile is a file as it was when it was hashed.
type localFile struct {
	path     string
	size     int64
	modified int64
	sha256   string
}

func openModelsDir(dir string) (*modelsDir, error) {
	root, err := filepath.Abs(dir)
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	if err == nil {
		_, err = os.ReadDir(root)
	}
	if err != nil {
		return nil, fmt.Errorf("open the models folder: %w", err)
	}
	return &modelsDir{root: root}, nil
}

// has reports whether the repo is a folder here. A bare name may just be an owner's folder.
func (m *modelsDir) has(ref Ref) bool {
	if !strings.Contains(ref.Repo, "/") {
		return slices.ContainsFunc([]string{configFile, adapterFile}, func(name string) bool {
			_, err := os.Stat(filepath.Join(m.root, ref.Repo, ref.Subfolder, name))
			return err == nil
		})
	}
	info, err := os.Stat(filepath.Join(m.root, ref.Repo))
	return err == nil && info.IsDir()
}

func (m *modelsDir) resolve(ctx context.Context, ref Ref) (*Checkpoint, error) {
	source, err := m.read(ctx, ref)
	if err != nil {
		return nil, err
	}
	digest := sha256.New()
	for _, file := range source.Files() {
		fmt.Fprintf(digest, "%s %s\x00", source.files[file.Name].sha256, file.Name)
	}
	revision := localPrefix + hex.EncodeToString(digest.Sum(nil))[:40]
	if ref.Revision != "" && ref.Revision != defaultBranch && ref.Revision != revision {
		return nil, fault.New(fault.RevisionNotFound, "The content of the folder %s does not match the revision %q.", ref.Repo, ref.Revision).
			WithHint("A folder has only its present content: restore its files, or submit it without a revision.").At(FieldRevision)
	}
	ref.Revision = revision
	return &Checkpoint{Ref: ref, Local: true, Source: source}, nil
}

// read hashes the files that lie directly in the checkpoint's folder, hidden ones aside.
func (m *modelsDir) read(ctx context.Context, ref Ref) (*localSource, error) {
	dir, err := m.confine(ref, filepath.Join(m.root, ref.Repo, ref.Subfolder))
	if err != nil {
		return nil, unreadable(ref, err)
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, unreadable(ref, err)
	}
	source := &localSource{repo: ref.Repo, files: map[string]localFile{}}
	for _, entry := range entries {
		name := filepath.Join(dir, entry.Name())
		info, err := os.Stat(name)
		if err != nil || !info.Mode().IsRegular() || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		if name, err = m.confine(ref, name); err != nil {
			return nil, unreadable(ref, err)
		}
		file := localFile{path: name, size: info.Size(), modified: info.ModTime().UnixNano()}
		if file.sha256, err = m.hash(ctx, file); err != nil {
			return nil, unreadable(ref, err)
		}
		source.files[entry.Name()] = file
	}
	return source, nil
}

// confine follows links as long as they end inside the models folder.
func (m *modelsDir) confine(ref Ref, name string) (string, error) {
	target, err := filepath.EvalSymlinks(name)
	if err != nil {
		return "", err
	}
	if inside, err := filepath.Rel(m.root, target); err != nil || !filepath.IsLocal(inside) {
		return "", fault.New(fault.Forbidden, "A link in the folder %s leads out of the server's models folder.", ref.Repo).
			WithHint("The operator can copy, move or mount the files there.").At(FieldRepo)
	}
	return target, nil
}

// hash finishes a file even if the caller gives up, so that its next attempt gets further.
func (m *modelsDir) hash(ctx context.Context, file localFile) (string, error) {
	if cached, ok := m.hashes.Load(file.path); ok {
		if known := cached.(localFile); known.size == file.size && known.modified == file.modified {
			return known.sha256, nil
		}
	}
	result := m.hashing.DoChan(fmt.Sprint(file), func() (any, error) {
		f, err := os.Open(file.path)
		if err != nil {
			return "", err
		}
		defer f.Close()
		digest := sha256.New()
		if _, err := io.Copy(digest, f); err != nil {
			return "", err
		}
		file.sha256 = hex.EncodeToString(digest.Sum(nil))
		m.hashes.Store(file.path, file)
		return file.sha256, nil
	})
	select {
	case r := <-result:
		return r.Val.(string), r.Err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

func unreadable(ref Ref, err error) error {
	switch {
	case fault.As(err) != nil || errors.Is(err, context.Canceled):
		return err
	case errors.Is(err, context.DeadlineExceeded):
		return fault.New(fault.Timeout, "The files of the folder %s are still being hashed.", ref.Repo).
			WithHint("Try again in a moment.").WithCause(err).Retry(0)
	case ref.Subfolder != "" && !errors.Is(err, fs.ErrPermission):
		return fault.New(fault.FileNotFound, "The folder %s has no subfolder %q.", ref.Repo, ref.Subfolder).
			WithHint("Give the subfolder that holds config.json.").WithCause(err).At(FieldSubfolder)
	}
	return fault.New(fault.StorageFailed, "The server cannot read the folder %s.", ref.Repo).
		WithHint("The operator can check its permissions.").WithCause(err).At(FieldRepo)
}
