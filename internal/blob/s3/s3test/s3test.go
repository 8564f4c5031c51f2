//go:build cluster

// Package s3test gives tests buckets on a MinIO server.
package s3test

import (
	"context"
	"crypto/rand"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/credentials"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/blob/folder"
	"github.com/tiltyard/tiltyard/internal/blob/s3"
	"github.com/tiltyard/tiltyard/internal/clustertest"
)

var static = credentials.NewStaticCredentialsProvider(clustertest.MinIOUser, clustertest.MinIOPassword, "")

// NewLocation names a folder in a bucket that does not exist yet.
func NewLocation() s3.Location {
	name := strings.ToLower(rand.Text())
	return s3.Location{Bucket: "test-" + name, Prefix: name + "/"}
}

// Config describes a store in a new bucket.
func Config(t testing.TB, server *clustertest.MinIO) s3.Config {
	t.Helper()
	cache, err := folder.Open(folder.Config{Dir: t.TempDir()})
	require.NoError(t, err)
	return s3.Config{Location: NewLocation(), Endpoint: server.URL, Region: "us-east-1", Credentials: static, Cache: cache}
}

// Open returns a store.
func Open(t testing.TB, cfg s3.Config) *s3.Store {
	t.Helper()
	store, err := s3.Open(t.Context(), cfg)
	require.NoError(t, err)
	return store
}

// Client reaches the server without going through a store.
func Client(server *clustertest.MinIO) *awss3.Client {
	return awss3.New(awss3.Options{BaseEndpoint: &server.URL, UsePathStyle: true, Region: "us-east-1", Credentials: static})
}

// Contents returns the keys of all objects in a bucket, and those of its unfinished uploads.
func Contents(ctx context.Context, server *clustertest.MinIO, at s3.Location) (objects, uploads []string, err error) {
	client := Client(server)
	stored, err := client.ListObjectsV2(ctx, &awss3.ListObjectsV2Input{Bucket: &at.Bucket})
	if err != nil {
		return nil, nil, err
	}
	for _, object := range stored.Contents {
		objects = append(objects, *object.Key)
	}
	unfinished, err := client.ListMultipartUploads(ctx, &awss3.ListMultipartUploadsInput{Bucket: &at.Bucket})
	if err != nil {
		return nil, nil, err
	}
	for _, upload := range unfinished.Uploads {
		// MinIO lists those of all buckets.
		if strings.HasPrefix(*upload.Key, at.Prefix) {
			uploads = append(uploads, *upload.Key)
		}
	}
	return objects, uploads, nil
}

// RequireEmpty fails unless the bucket holds no object and no unfinished upload.
func RequireEmpty(t testing.TB, server *clustertest.MinIO, at s3.Location) {
	t.Helper()
	objects, uploads, err := Contents(t.Context(), server, at)
	require.NoError(t, err)
	require.Empty(t, objects, "objects")
	require.Empty(t, uploads, "unfinished uploads")
}
