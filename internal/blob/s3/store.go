// Package s3 is the artifact store in a bucket of Amazon S3, or of a server that speaks its protocol.
package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/tiltyard/tiltyard/internal/blob"
	"github.com/tiltyard/tiltyard/internal/blob/folder"
)

// defaultRegion is the one region in which a bucket is created without naming it.
const defaultRegion = "us-east-1"

// Config describes a store. What it leaves empty comes from the AWS SDK's usual variables and files.
type Config struct {
	Location Location
	// Endpoint is the URL of a server other than Amazon's.
	Endpoint string
	Region   string
	// Credentials replaces the SDK's search for credentials.
	Credentials aws.CredentialsProvider
	// Cache keeps the files that Path returns.
	Cache *folder.Store
	// StallTimeout is how long a connection may move no byte, a minute by default. Too short, and the
	// completion of a large upload fails; too long, and a hung server holds up a run for that long.
	StallTimeout time.Duration
}

// Store implements blob.Store.
type Store struct {
	Location
	client   *awss3.Client
	cache    *folder.Store
	fetching keyLocks
}

var _ blob.Store = (*Store)(nil)

// Open connects to the bucket, and creates it if it is missing.
func Open(ctx context.Context, cfg Config) (*Store, error) {
	if cfg.Cache == nil {
		return nil, errors.New("the S3 store needs a folder for its cache")
	}
	client, err := newClient(ctx, cfg)
	if err != nil {
		return nil, fmt.Errorf("read the AWS settings: %w", err)
	}
	s := &Store{Location: cfg.Location, client: client, cache: cfg.Cache}
	if err := s.ensureBucket(ctx); err != nil {
		return nil, fmt.Errorf("open %s: %w", cfg.Location, err)
	}
	return s, nil
}

func newClient(ctx context.Context, cfg Config) (*awss3.Client, error) {
	shared, err := config.LoadDefaultConfig(ctx,
		config.WithRegion(cfg.Region), config.WithDefaultRegion(defaultRegion),
		config.WithCredentialsProvider(cfg.Credentials), config.WithHTTPClient(newHTTPClient(cmp.Or(cfg.StallTimeout, time.Minute))))
	if err != nil {
		return nil, err
	}
	return awss3.NewFromConfig(shared, func(o *awss3.Options) {
		if cfg.Endpoint != "" {
			o.BaseEndpoint = &cfg.Endpoint
		}
		// Other servers seldom have a host name for each bucket, and many refuse Amazon's newer checksums.
		if o.BaseEndpoint != nil {
			o.UsePathStyle = true
			o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
			o.HTTPSignerV4 = encodingUnsigned{o.HTTPSignerV4}
		}
		// Every download is checked against our own SHA-256.
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	}), nil
}

func (s *Store) ensureBucket(ctx context.Context) error {
	// Unlike HeadBucket, a listing says why it is refused, and needs no right beyond the prefix.
	_, err := s.client.ListObjectsV2(ctx, &awss3.ListObjectsV2Input{Bucket: &s.Bucket, Prefix: &s.Prefix, MaxKeys: aws.Int32(1)})
	if httpStatus(err) != http.StatusNotFound {
		return err
	}
	create := &awss3.CreateBucketInput{Bucket: &s.Bucket}
	if region := s.client.Options().Region; region != defaultRegion {
		create.CreateBucketConfiguration = &types.CreateBucketConfiguration{LocationConstraint: types.BucketLocationConstraint(region)}
	}
	// Another replica may be creating it at this moment.
	if _, err = s.client.CreateBucket(ctx, create); err != nil && errorCode(err) != "BucketAlreadyOwnedByYou" {
		return fmt.Errorf("the bucket is missing and cannot be created: %w", err)
	}
	return nil
}

// Room implements blob.Store. A bucket does not say how much it will take, so a full one fails the Put.
func (s *Store) Room(context.Context, int64) error { return nil }
