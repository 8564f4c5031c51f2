package upload_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/ent/hold"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/blob"
	"github.com/tiltyard/tiltyard/internal/blob/folder"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/fleet/upload"
	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/hub"
	"github.com/tiltyard/tiltyard/internal/model/manifest"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/store/storetest"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

const (
	content = "0123456789abcdefghijklmnopqrstuvwxyz"
	quota   = 100
)

type fixture struct {
	*upload.Service
	t     *testing.T
	db    *store.DB
	dir   string
	blobs *folder.Store
	ann   context.Context
}

func setup(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	f := &fixture{t: t, db: storetest.Open(t), dir: t.TempDir()}
	var err error
	f.blobs, err = folder.Open(folder.Config{Dir: f.dir, Reserve: -1})
	require.NoError(t, err)
	f.Service = upload.New(f.db, upload.Config{Blobs: f.blobs, Quota: quota, Expiry: time.Hour})
	f.ann = storetest.Developer(t, f.db, "ann", viewer.Developer)
	return f
}

func hashOf(part string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(part))) }

func partsOf(text string) (parts []string) {
	for part := range slices.Chunk([]byte(text), 10) {
		parts = append(parts, string(part))
	}
	return parts
}

func inputOf(name, text string) upload.Input {
	file := manifest.File{Name: "weights"}
	for _, part := range partsOf(text) {
		file.Parts = append(file.Parts, manifest.Part{Bytes: int64(len(part)), SHA256: hashOf(part)})
	}
	return upload.Input{Name: name, Files: []manifest.File{file}}
}

func (f *fixture) announce(text string) upload.Announced {
	f.t.Helper()
	announced, err := f.Create(f.ann, inputOf("m", text))
	require.NoError(f.t, err)
	return announced
}

// send announces a file, sends the parts that are missing, and returns the upload's id.
func (f *fixture) send(text string) string {
	f.t.Helper()
	announced := f.announce(text)
	for _, part := range partsOf(text) {
		if slices.Contains(announced.Missing, hashOf(part)) {
			require.NoError(f.t, f.Receive(f.ann, announced.Upload.ID, hashOf(part), strings.NewReader(part)))
		}
	}
	return announced.Upload.ID
}

func (f *fixture) resolve(reader upload.Reader) (*hub.Checkpoint, error) {
	return f.Resolve(upload.For(viewer.System(f.t.Context()), reader), hub.Ref{Repo: "upload:ann/m"})
}

func (f *fixture) source() model.Source {
	f.t.Helper()
	checkpoint, err := f.resolve(upload.Reader{DeveloperID: viewer.From(f.ann).DeveloperID})
	require.NoError(f.t, err)
	return checkpoint.Source
}

func (f *fixture) read() (string, error) {
	r, err := f.source().Open(f.t.Context(), "weights")
	require.NoError(f.t, err)
	defer r.Close()
	data, err := io.ReadAll(r)
	return string(data), err
}

func (f *fixture) requireEmptyStore() {
	f.t.Helper()
	left, err := os.ReadDir(f.dir)
	require.NoError(f.t, err)
	require.Empty(f.t, left)
}

func requireCode(t *testing.T, code fault.Code, err error) {
	t.Helper()
	require.True(t, fault.Is(err, code), "%v is no %s", err, code)
}

func TestAFileIsReadAcrossItsParts(t *testing.T) {
	f := setup(t)
	text := content[:10] + content
	f.send(text)
	whole, err := f.read()
	require.NoError(t, err)
	assert.Equal(t, text, whole)
	source := f.source()
	for offset := 0; offset <= len(text)+5; offset += 5 {
		for _, length := range []int{0, 1, 5, 10, 21, 1000} {
			got, err := source.Peek(t.Context(), "weights", int64(offset), int64(length))
			require.NoError(t, err)
			assert.Equal(t, text[min(offset, len(text)):min(offset+length, len(text))], string(got), "%d+%d", offset, length)
		}
	}
	_, err = source.Open(t.Context(), "../weights")
	requireCode(t, fault.FileNotFound, err)
}

func TestAWrongPartLeavesNothingAndSpoilsNothing(t *testing.T) {
	f := setup(t)
	id, part := f.announce(content).Upload.ID, content[:10]
	sendWrongly := func() {
		for wrong, want := range map[string]string{"": "broke off after 0", part[:9]: "broke off after 9", part + "!": "more than the 10 bytes", "9876543210": "does not match"} {
			require.ErrorContains(t, f.Receive(f.ann, id, hashOf(part), strings.NewReader(wrong)), want)
		}
		requireCode(t, fault.NotFound, f.Receive(f.ann, id, hashOf("unlisted"), strings.NewReader("unlisted")))
	}
	sendWrongly()
	f.requireEmptyStore()

	f.send(content)
	sendWrongly()
	require.NoError(t, f.Receive(f.ann, id, hashOf(part), strings.NewReader(part)), "a repeat is harmless")
	whole, err := f.read()
	require.NoError(t, err)
	assert.Equal(t, content, whole)
}

func TestOnlyItsOwnerAndAdminsReadAnUploadEvenInAWorker(t *testing.T) {
	f := setup(t)
	f.announce(content)
	ann := viewer.From(f.ann).DeveloperID
	_, err := f.resolve(upload.Reader{DeveloperID: ann})
	require.ErrorContains(t, err, "lacks 4 of its 4 parts")
	partial, err := f.resolve(upload.Reader{DeveloperID: ann, Partial: true})
	require.NoError(t, err)
	_, err = partial.Source.Peek(t.Context(), "weights", 0, 1)
	requireCode(t, fault.InvalidState, err)

	f.send(content)
	for _, stranger := range []upload.Reader{{}, {DeveloperID: viewer.From(storetest.Developer(t, f.db, "bob", viewer.Developer)).DeveloperID}} {
		_, err := f.resolve(stranger)
		requireCode(t, fault.RepoNotFound, err)
	}
	checkpoint, err := f.resolve(upload.Reader{Admin: true})
	require.NoError(t, err)
	assert.True(t, checkpoint.Private)
}

func TestARepoMeansTheVersionThatWasAnnouncedLast(t *testing.T) {
	f := setup(t)
	for _, text := range []string{"first", "second", "first"} {
		f.send(text)
		whole, err := f.read()
		require.NoError(t, err)
		assert.Equal(t, text, whole)
	}
}

func TestAPartThatTheStoreDamagedIsAskedForAgain(t *testing.T) {
	f := setup(t)
	id := f.send(content)
	require.NoError(t, os.WriteFile(filepath.Join(f.dir, id, hashOf(content[10:20]), "part"), []byte("ABCDEFGHIJ"), 0o600))
	_, err := f.source().Peek(t.Context(), "weights", 10, 1)
	require.ErrorContains(t, err, "Send the folder again")
	assert.Equal(t, []string{hashOf(content[10:20])}, f.announce(content).Missing)
	f.send(content)
	whole, err := f.read()
	require.NoError(t, err)
	assert.Equal(t, content, whole)
}

func TestSimultaneousUploadsCannotPassTheQuota(t *testing.T) {
	f := setup(t)
	errs := make([]error, 8)
	var all sync.WaitGroup
	for i := range errs {
		all.Go(func() { _, errs[i] = f.Create(f.ann, inputOf(fmt.Sprint("m", i), content)) })
	}
	all.Wait()
	refused := slices.DeleteFunc(errs, func(err error) bool { return err == nil })
	require.Len(t, refused, 8-quota/len(content))
	for _, err := range refused {
		requireCode(t, fault.QuotaExceeded, err)
	}
	_, err := f.Create(storetest.Developer(t, f.db, "root", viewer.Admin), inputOf("m", strings.Repeat(content, 10)))
	require.NoError(t, err)

	f.blobs.SetQuota(5)
	_, err = f.Create(f.ann, inputOf("small", "0123456789"))
	requireCode(t, fault.DiskFull, err)
}

// onRead calls a function when its content is first asked for.
type onRead struct {
	io.Reader
	do func()
}

func (r onRead) Read(p []byte) (int, error) {
	r.do()
	return r.Reader.Read(p)
}

func TestAnUploadStaysForARewardsBaseAndForChecksThatAreUnderWay(t *testing.T) {
	f := setup(t)
	id := f.send(content)
	u := f.db.Read.Upload.GetX(f.ann, id)
	sub := storetest.Submission(f.ann, t, f.db, "m_v1", submission.StatusPENDING)
	change := func(fn func(context.Context, *store.Tx) error) { require.NoError(t, f.db.Write(f.ann, fn)) }

	change(func(ctx context.Context, tx *store.Tx) error {
		return tx.Submission.UpdateOneID(sub.ID).SetChecked(false).SetRequest(record.Request{ModelRepo: u.Repo}).Exec(ctx)
	})
	requireCode(t, fault.InvalidState, f.Delete(f.ann, id))

	change(func(ctx context.Context, tx *store.Tx) error {
		a := tx.Artifact.Create().SetRepo("a/reward").SetRevision("1").SetSubfolder("").SetQuantization("F16").SetConverterVersion(1).
			SetInfo(model.Info{}).SetWeights(blob.Object{}).SaveX(ctx)
		tx.Hold.Create().SetSubmissionID(sub.ID).SetSpeakerID(sub.ID).SetArtifactID(a.ID).SetRole(hold.RoleREWARD).ExecX(ctx)
		tx.Upload.UpdateOneID(id).SetUsedAt(time.Now().Add(-2 * time.Hour).UTC()).ExecX(ctx)
		return tx.Submission.UpdateOneID(sub.ID).SetChecked(true).SetRewardSource(&record.Reward{Base: &hub.Ref{Repo: u.Repo, Revision: u.Revision}}).Exec(ctx)
	})
	require.NoError(t, f.Sweep(t.Context()))
	assert.Equal(t, 1, f.db.Read.Upload.Query().CountX(f.ann))
}

func TestADeletionWinsOverAPartOnItsWay(t *testing.T) {
	f := setup(t)
	id := f.announce(content).Upload.ID
	// Another process deletes the row, and has listed the parts before this one lands.
	late := onRead{strings.NewReader(content[:10]), sync.OnceFunc(func() {
		storetest.Write(t, f.db, func(ctx context.Context, tx *store.Tx) (int, error) { return tx.Upload.Delete().Exec(ctx) })
	})}
	requireCode(t, fault.NotFound, f.Receive(f.ann, id, hashOf(content[:10]), late))
	f.requireEmptyStore()
}

func TestOneDeveloperSendsOnlySoManyPartsAtOnce(t *testing.T) {
	f := setup(t)
	id, part := f.announce(content).Upload.ID, content[:10]
	depth := 0
	var nest func() error
	nest = func() error {
		depth++
		var inner error
		outer := f.Receive(f.ann, id, hashOf(part), onRead{strings.NewReader(part), sync.OnceFunc(func() { inner = nest() })})
		if outer != nil {
			return outer
		}
		return inner
	}
	requireCode(t, fault.RateLimited, nest())
	assert.Equal(t, 9, depth)
	f.send(content)
}

func TestThePartsOfAnUploadWithoutARowAreSwept(t *testing.T) {
	f := setup(t)
	gone := f.send("gone")
	f.send(content)
	storetest.Write(t, f.db, func(ctx context.Context, tx *store.Tx) (any, error) {
		return nil, tx.Upload.DeleteOneID(gone).Exec(ctx)
	})
	_, err := f.blobs.Put(t.Context(), "art_1/model.gguf", bytes.NewReader([]byte{1}), 1)
	require.NoError(t, err)

	require.NoError(t, f.DeleteStrayParts(t.Context()))
	require.NoError(t, f.Sweep(t.Context()))
	keys, err := f.blobs.List(t.Context(), "")
	require.NoError(t, err)
	assert.Len(t, keys, len(partsOf(content))+1)
	assert.NoDirExists(t, filepath.Join(f.dir, gone))
}
