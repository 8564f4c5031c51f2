package fleet

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"golang.org/x/sync/errgroup"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/artifact"
	"github.com/tiltyard/tiltyard/internal/blob"
	"github.com/tiltyard/tiltyard/internal/model/convert"
	"github.com/tiltyard/tiltyard/internal/model/head"
	"github.com/tiltyard/tiltyard/internal/model/hub"
	"github.com/tiltyard/tiltyard/internal/model/quant"
	"github.com/tiltyard/tiltyard/internal/recovery"
	"github.com/tiltyard/tiltyard/internal/store"
)

// The files in an artifact's folder.
const (
	weightsFile = "model.gguf"
	headFile    = "head.safetensors"
)

// Ref names the checkpoint that an artifact is built from.
func Ref(a *ent.Artifact) hub.Ref {
	ref := hub.Ref{Repo: a.Repo, Revision: a.Revision, Subfolder: a.Subfolder}
	if a.GgufFile != nil {
		ref.File = *a.GgufFile
	}
	return ref
}

// Built is the stored result of a build.
type Built struct {
	artifactID string
	Weights    blob.Object
	head       *blob.Object
}

// BuildProgress says how far a build has come.
type BuildProgress struct {
	convert.Progress
	StoredBytes int64
}

// Room returns a fault unless the store has room for the artifacts.
func (s *Service) Room(ctx context.Context, artifacts []*ent.Artifact) error {
	var size int64
	for _, a := range artifacts {
		size += a.Weights.Size
	}
	return s.config.Blobs.Room(ctx, size)
}

// Build streams the checkpoint through the converter into the store. Download, conversion, hashing
// and upload overlap, and no file but the artifact is written.
func (s *Service) Build(ctx context.Context, a *ent.Artifact, c *Checkpoint, progress func(BuildProgress)) (*Built, error) {
	scheme := quant.Scheme(a.Quantization)
	size := c.OutputBytes(scheme)
	built := &Built{artifactID: a.ID}
	var classifier *head.Head
	reader, writer := io.Pipe()
	group, streaming := errgroup.WithContext(ctx)
	group.Go(func() error {
		stored := &countingWriter{w: writer}
		err := recovery.Call(func() (err error) {
			classifier, err = c.Write(streaming, stored, convert.Options{
				Scheme: scheme, Threads: s.config.BuildThreads, Scratch: s.config.Scratch,
				Progress: func(p convert.Progress) { progress(BuildProgress{p, stored.n}) },
			})
			return err
		})
		writer.CloseWithError(err)
		return err
	})
	group.Go(func() error {
		err := recovery.Call(func() (err error) {
			built.Weights, err = s.config.Blobs.Put(streaming, a.ID+"/"+weightsFile, reader, size)
			return err
		})
		reader.CloseWithError(err)
		return err
	})
	if err := group.Wait(); err != nil {
		return nil, fmt.Errorf("build %s: %w", a.ID, err)
	}
	if classifier == nil {
		return built, nil
	}

	var file bytes.Buffer
	if err := classifier.Save(&file); err != nil {
		return nil, fmt.Errorf("encode the head of %s: %w", a.ID, err)
	}
	object, err := s.config.Blobs.Put(ctx, a.ID+"/"+headFile, &file, int64(file.Len()))
	if err != nil {
		return nil, fmt.Errorf("store the head of %s: %w", a.ID, err)
	}
	built.head = &object
	return built, nil
}

// Commit marks the artifact as ready and ends the builder's claim.
func (b *Built) Commit(ctx context.Context, tx *store.Tx) error {
	update := tx.Artifact.Update().Where(artifact.ID(b.artifactID), artifact.StatusEQ(artifact.StatusPENDING)).
		SetStatus(artifact.StatusREADY).SetWeights(b.Weights).ClearWorkedOnBy()
	if b.head != nil {
		update.SetHead(b.head)
	}
	if err := update.Exec(ctx); err != nil {
		return fmt.Errorf("mark %s as built: %w", b.artifactID, err)
	}
	return nil
}

type countingWriter struct {
	w io.Writer
	n int64
}

func (c *countingWriter) Write(p []byte) (int, error) {
	n, err := c.w.Write(p)
	c.n += int64(n)
	return n, err
}
