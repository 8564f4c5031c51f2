package app

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/tiltyard/tiltyard/ent/apikey"
	"github.com/tiltyard/tiltyard/internal/blob"
	"github.com/tiltyard/tiltyard/internal/blob/folder"
	"github.com/tiltyard/tiltyard/internal/blob/s3"
	"github.com/tiltyard/tiltyard/internal/periodic"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// cacheFolder, in the data folder, holds the artifacts that local engines have fetched from the bucket.
const cacheFolder = "cache"

// StorageSettings move the database and the artifacts out of the data folder.
type StorageSettings struct {
	Database   string `placeholder:"URL" help:"PostgreSQL, as postgres://USER:PASSWORD@HOST/NAME. By default SQLite, in the data folder."`
	Artifacts  string `placeholder:"URL" help:"A bucket, as s3://BUCKET or s3://BUCKET/FOLDER. By default the data folder."`
	S3Endpoint string `name:"s3-endpoint" env:"TILTYARD_S3_ENDPOINT" placeholder:"URL" help:"The bucket's server, if it is not Amazon's. Credentials and the region come from the AWS variables and files."`
}

// ClusterSettings are for an installation of more than one machine.
type ClusterSettings struct {
	StorageSettings `embed:""`
	Role            string `enum:"all,api,worker" default:"all" help:"What this process does: api answers requests, worker carries out runs and periodic jobs, all does both."`
	DatabaseReaders int    `default:"8" help:"Queries that this process runs at once on PostgreSQL. It has up to 11 more connections."`
}

func hasScheme(url string, schemes ...string) bool {
	for _, scheme := range schemes {
		if strings.HasPrefix(strings.TrimSpace(url), scheme+"://") {
			return true
		}
	}
	return false
}

func (s StorageSettings) check(p *problems) {
	p.require("database", s.Database == "" || hasScheme(s.Database, "postgres", "postgresql"), "write it as postgres://USER:PASSWORD@HOST/NAME, or leave it out for SQLite")
	if s.Artifacts != "" {
		_, err := s3.ParseLocation(s.Artifacts)
		p.add("artifacts", err)
	}
	if s.S3Endpoint != "" {
		p.require("s3-endpoint", hasScheme(s.S3Endpoint, "http", "https"), "start it with https:// or http://")
		p.require("s3-endpoint", s.Artifacts != "", "it needs a bucket in --artifacts")
	}
}

func (s ClusterSettings) check(p *problems, c Config) {
	s.StorageSettings.check(p)
	atLeast(p, "database-readers", s.DatabaseReaders, 1)
	if s.Role != "all" {
		p.require("role", s.Database != "", "%s needs --database, since SQLite belongs to one process", s.Role)
		p.require("role", s.Artifacts != "" || c.Runtime == "none", "%s needs --artifacts, since other processes cannot read this one's data folder", s.Role)
		p.require("role", c.SecretKey != "", "%s needs the --secret-key that the other processes have", s.Role)
	}
}

// sharedSettings are those that replicas must agree on. Releases compare them by position.
func (c Config) sharedSettings(secretKey string) []store.Setting {
	runtime, artifacts := c.Runtime, ""
	if c.Runtime == "kserve" {
		runtime += " " + c.KServe.Namespace + " " + c.KServe.Installation
	}
	if location, err := s3.ParseLocation(c.Cluster.Artifacts); err == nil {
		artifacts = location.String()
	} else if c.Runtime != "none" {
		artifacts = rand.Text() // A data folder is no other process's.
	}
	return []store.Setting{
		{Name: "--secret-key", Value: secretKey},
		{Name: "--runtime, --kserve-namespace or --kserve-installation", Value: runtime},
		{Name: "artifact store (replicas need one bucket in --artifacts)", Value: artifacts},
	}
}

func (a *App) openPostgres(ctx context.Context) (err error) {
	kept, err := a.data.readKey(SecretKeyFile)
	if err != nil {
		return err
	}
	known := cmp.Or(a.config.SecretKey, kept)
	a.secretKey = cmp.Or(known, newSecretKey())
	db, err := store.OpenPostgres(ctx, store.PostgresConfig{
		URL: strings.TrimSpace(a.config.Cluster.Database), Readers: a.config.Cluster.DatabaseReaders, Shared: a.config.sharedSettings(a.secretKey),
	})
	if err != nil {
		return fmt.Errorf("--database: %w", err)
	}
	a.Services.DB = db
	a.onClose(db.Close)

	a.joined, err = db.Read.APIKey.Query().Where(apikey.Bootstrap(true), apikey.RevokedAtIsNil()).Exist(viewer.System(ctx))
	switch {
	case err != nil || known != "":
		return err
	case a.joined:
		return errors.New("--secret-key: the database belongs to an installation that has one, in " + SecretKeyFile + " of its first data folder; a new key could not read its stored tokens")
	}
	return a.data.writeKey(SecretKeyFile, a.secretKey)
}

// openAdminKey leaves the admin key of an installation that this process has joined alone, unless it
// is given one. Otherwise each replica would revoke the key of the one before.
func (a *App) openAdminKey(ctx context.Context) (string, error) {
	if a.joined && a.config.AdminKey == "" {
		return a.data.readKey(AdminKeyFile)
	}
	return a.data.adminKey(ctx, a.Services.Auth, a.config.AdminKey)
}

func (a *App) openArtifacts(ctx context.Context) (_ blob.Store, err error) {
	quota := int64(a.config.Models.ArtifactQuota)
	if a.config.Cluster.Artifacts == "" {
		return folder.Open(folder.Config{Dir: a.data.join(ArtifactsFolder), Quota: quota})
	}
	a.bucket, err = a.config.Cluster.openBucket(ctx, folder.Config{Dir: a.data.join(cacheFolder), Quota: quota})
	return a.bucket, err
}

func (s StorageSettings) openBucket(ctx context.Context, cache folder.Config) (_ *s3.Store, err error) {
	config := s3.Config{Endpoint: strings.TrimSpace(s.S3Endpoint)}
	config.Location, err = s3.ParseLocation(s.Artifacts)
	if err != nil {
		return nil, err
	}
	config.Cache, err = folder.Open(cache)
	if err != nil {
		return nil, err
	}
	bucket, err := s3.Open(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("--artifacts: %w", err)
	}
	return bucket, nil
}

// freeUndeployed frees this process's engines and cached files after another process's teardown, until ctx ends.
func (a *App) freeUndeployed(ctx context.Context) {
	if !a.Services.DB.Shared() {
		return
	}
	periodic.Run(ctx, 2*a.config.Runs.SweepInterval, func() {
		err := a.Services.Fleet.StopUndeployed(ctx)
		if a.bucket != nil {
			err = errors.Join(err, a.bucket.PruneCache(ctx))
		}
		if err != nil && ctx.Err() == nil {
			slog.WarnContext(ctx, "freeing what has been torn down failed", "error", err)
		}
	})
}
