package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tiltyard/tiltyard/ent/artifact"
	"github.com/tiltyard/tiltyard/internal/blob"
	"github.com/tiltyard/tiltyard/internal/blob/folder"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// Copy takes the installation in a data folder to PostgreSQL and a bucket, and returns the number of
// rows by table. The rows appear together, after the files, so a copy that fails can be run again.
func Copy(ctx context.Context, dataPath string, to StorageSettings, copied func(blob.Object)) (map[string]int64, error) {
	p := &problems{}
	to.check(p)
	p.require("database", to.Database != "", "name the PostgreSQL database to copy to")
	p.require("artifacts", to.Artifacts != "", "name the bucket to copy to")
	_, err := os.Stat(filepath.Join(dataPath, DatabaseFile))
	p.add("data", err)
	if err := errors.Join(*p...); err != nil {
		return nil, err
	}

	data, err := lockDataFolder(ctx, dataPath)
	if err != nil {
		return nil, err
	}
	defer data.lock.Close()
	source, err := store.OpenSQLite(ctx, data.join(DatabaseFile))
	if err != nil {
		return nil, err
	}
	defer source.Close()
	target, err := store.OpenPostgres(ctx, store.PostgresConfig{URL: strings.TrimSpace(to.Database)})
	if err != nil {
		return nil, fmt.Errorf("--database: %w", err)
	}
	defer target.Close()
	return target.CopyFrom(ctx, source, func() error { return copyArtifacts(ctx, source, data, to, copied) })
}

func copyArtifacts(ctx context.Context, db *store.DB, data *dataFolder, to StorageSettings, copied func(blob.Object)) error {
	files, err := folder.Open(folder.Config{Dir: data.join(ArtifactsFolder)})
	if err != nil {
		return err
	}
	bucket, err := to.openBucket(ctx, folder.Config{Dir: data.join(cacheFolder)})
	if err != nil {
		return err
	}
	// An object appears only once it has matched its hash, so what an earlier attempt left is whole.
	present, err := bucket.List(ctx, "")
	if err != nil {
		return err
	}
	built, err := db.Read.Artifact.Query().Where(artifact.StatusEQ(artifact.StatusREADY)).All(viewer.System(ctx))
	if err != nil {
		return err
	}
	for _, a := range built {
		for _, object := range []*blob.Object{&a.Weights, a.Head} {
			if object == nil || slices.Contains(present, object.Key) {
				continue
			}
			if err := copyObject(ctx, files, bucket, *object); err != nil {
				return fmt.Errorf("copying %s, which is built from %s: %w", object.Key, a.Repo, err)
			}
			copied(*object)
		}
	}
	parts, err := uploadedParts(data.join(ArtifactsFolder))
	if err != nil {
		return err
	}
	for _, part := range parts {
		if slices.Contains(present, part.Key) {
			continue
		}
		// A damaged part is left missing, for its owner to send again.
		switch err := copyObject(ctx, files, bucket, part); {
		case err == nil:
			copied(part)
		case !fault.Is(err, fault.ArtifactCorrupt):
			return fmt.Errorf("copying %s, a part of an upload: %w", part.Key, err)
		}
	}
	return nil
}

func copyObject(ctx context.Context, from, to blob.Store, object blob.Object) error {
	content, err := from.Open(ctx, object)
	if err != nil {
		return err
	}
	defer content.Close()
	_, err = to.Put(ctx, object.Key, content, object.Size)
	return err
}
