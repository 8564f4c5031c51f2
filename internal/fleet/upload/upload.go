// Package upload keeps the folders that developers send from their own disks, and offers each as a repo.
//
// A row holds a folder's manifest, and the artifact store holds its parts under their hashes. A part appears there
// whole and verified or not at all, so the store's listing is the one record of what has arrived.
package upload

import (
	"context"
	"fmt"
	"regexp"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tiltyard/tiltyard/ent"
	entupload "github.com/tiltyard/tiltyard/ent/upload"
	"github.com/tiltyard/tiltyard/internal/blob"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model/hub"
	"github.com/tiltyard/tiltyard/internal/model/manifest"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// maxUploads bounds the rows of one developer, however small each upload is.
const maxUploads = 200

const freeHint = "`tiltyard uploads` lists yours, and `tiltyard uploads delete` frees one."

// Config holds the operator's rules.
type Config struct {
	Blobs blob.Store
	// Quota caps the bytes of a developer's uploads. Zero means no cap, and admins have none.
	Quota int64
	// Expiry is how long an upload outlasts its last use. Too short, and a client that lost its connection starts
	// again from nothing; too long, and abandoned uploads fill their owners' quotas.
	Expiry time.Duration
}

// Service receives, reads and deletes uploads.
//
// It is safe for concurrent use, also by several processes. The quota is settled in the transaction that makes a
// row. A row exists before its first part and is deleted before its parts are, and whoever stores a part looks
// for the row again afterwards. DeleteStrayParts removes what a crash leaves between those steps. mu guards only receiving.
type Service struct {
	db     *store.DB
	config Config

	mu sync.Mutex
	// receiving counts the parts on their way into this process, by developer.
	receiving map[string]int
}

// New returns a Service.
func New(db *store.DB, config Config) *Service {
	return &Service{db: db, config: config, receiving: map[string]int{}}
}

// Input announces a folder.
type Input struct {
	Name  string
	Files []manifest.File
}

// Announced is an upload with what is left to send.
type Announced struct {
	Upload  *ent.Upload
	Created bool
	// Missing has the hashes of the parts that have not arrived.
	Missing []string
}

// Create returns the viewer's upload of that name and content, which is made if there is none.
func (s *Service) Create(ctx context.Context, in Input) (Announced, error) {
	if err := viewer.Require(ctx, viewer.Developer); err != nil {
		return Announced{}, err
	}
	v, files := viewer.From(ctx), manifest.Manifest(in.Files)
	repo := hub.UploadPrefix + v.UID + "/" + in.Name
	if !hub.IsUpload(repo) {
		return Announced{}, fault.New(fault.InvalidInput, "%.100q is no name for an upload.", in.Name).
			WithHint(`Use at most 96 letters, digits, "_", "-" and ".", and begin with none of the last two.`).At("name")
	}
	if err := files.Check(); err != nil {
		return Announced{}, err
	}
	same := entupload.And(entupload.Repo(repo), entupload.Revision(files.Revision()))
	known, err := s.db.Read.Upload.Query().Where(same).Exist(ctx)
	if err != nil {
		return Announced{}, fmt.Errorf("look for the upload: %w", err)
	}
	if !known {
		if err := s.config.Blobs.Room(ctx, files.Bytes()); err != nil {
			return Announced{}, fmt.Errorf("find room for the upload: %w", err)
		}
	}

	created, err := store.Transact(ctx, s.db, func(ctx context.Context, tx *store.Tx) (bool, error) {
		now := time.Now().UTC()
		renewed, err := tx.Upload.Update().Where(same).SetAnnouncedAt(now).SetUsedAt(now).Save(ctx)
		if err != nil || renewed > 0 {
			return false, err
		}
		if err := s.checkQuota(ctx, tx, v, files.Bytes()); err != nil {
			return false, err
		}
		return true, tx.Upload.Create().SetDeveloperID(v.DeveloperID).SetRepo(repo).SetRevision(files.Revision()).SetFiles(files).SetBytes(files.Bytes()).Exec(ctx)
	})
	if err != nil {
		return Announced{}, fmt.Errorf("store the upload: %w", err)
	}
	u, err := s.db.Read.Upload.Query().Where(same).Only(ctx)
	if err != nil {
		return Announced{}, fmt.Errorf("read the upload: %w", err)
	}
	missing, err := s.missing(ctx, u)
	if err != nil {
		return Announced{}, err
	}
	return Announced{Upload: u, Created: created, Missing: missing}, nil
}

func (s *Service) checkQuota(ctx context.Context, tx *store.Tx, v viewer.Viewer, more int64) error {
	if v.IsAdmin() {
		return nil
	}
	others, err := tx.Upload.Query().Where(entupload.DeveloperID(v.DeveloperID)).Select(entupload.FieldBytes).All(ctx)
	if err != nil {
		return fmt.Errorf("add up the developer's uploads: %w", err)
	}
	var used int64
	for _, u := range others {
		used += u.Bytes
	}
	switch quota := s.config.Quota; {
	case len(others) >= maxUploads:
		return fault.New(fault.QuotaExceeded, "You have %d uploads, which is the limit.", len(others)).WithHint(freeHint)
	case quota > 0 && more > quota:
		return fault.New(fault.QuotaExceeded, "The upload has %s, and all of a developer's together may have %s.", size(more), size(quota)).
			WithHint("Send an adapter or a quantized GGUF file, or ask the operator to raise --upload-quota.")
	case quota > 0 && used+more > quota:
		return fault.New(fault.QuotaExceeded, "The upload has %s, and your others take %s of your %s.", size(more), size(used), size(quota)).WithHint(freeHint)
	}
	return nil
}

// missing returns the hashes of the parts that the store lacks.
func (s *Service) missing(ctx context.Context, u *ent.Upload) ([]string, error) {
	keys, err := s.config.Blobs.List(ctx, u.ID)
	if err != nil {
		return nil, fmt.Errorf("list the parts of %s: %w", u.ID, err)
	}
	stored := make(map[string]bool, len(keys))
	for _, key := range keys {
		stored[key] = true
	}
	missing := []string{}
	for _, part := range u.Files.Parts() {
		if !stored[objectOf(u.ID, part).Key] {
			missing = append(missing, part.SHA256)
		}
	}
	return missing, nil
}

// own returns an upload that the viewer may change.
func (s *Service) own(ctx context.Context, id string) (*ent.Upload, error) {
	if err := viewer.Require(ctx, viewer.Developer); err != nil {
		return nil, err
	}
	u, err := s.db.Read.Upload.Get(ctx, id)
	if ent.IsNotFound(err) {
		return nil, noUpload(id)
	}
	if err != nil {
		return nil, fmt.Errorf("read the upload: %w", err)
	}
	return u, nil
}

func noUpload(id string) error {
	return fault.New(fault.NotFound, "There is no upload %.40q.", id).WithHint("It may have been deleted, or have expired.").At("upload")
}

// objectOf gives each part a folder of its own, since a store deletes only folders.
func objectOf(uploadID string, part manifest.Part) blob.Object {
	return blob.Object{Key: uploadID + "/" + part.SHA256 + "/part", Size: part.Bytes, SHA256: part.SHA256}
}

var keyPattern = regexp.MustCompile(`^(upl_\w+)/([0-9a-f]{64})/part$`)

// ParseKey returns the upload and the hash of a part in the artifact store. ok is false for any other key.
func ParseKey(key string) (uploadID, sha256 string, ok bool) {
	match := keyPattern.FindStringSubmatch(key)
	if match == nil {
		return "", "", false
	}
	return match[1], match[2], true
}

func size(bytes int64) string { return humanize.IBytes(uint64(bytes)) }
