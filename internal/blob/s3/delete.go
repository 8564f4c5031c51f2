package s3

import (
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/tiltyard/tiltyard/internal/blob"
	"github.com/tiltyard/tiltyard/internal/fault"
)

// keysAtOnce is the most that one request can delete.
const keysAtOnce = 1000

// List implements blob.Store. The keys are sorted.
func (s *Store) List(ctx context.Context, folder string) ([]string, error) {
	prefix := s.Prefix
	if folder != "" {
		folder, err := blob.CleanFolder(folder)
		if err != nil {
			return nil, err
		}
		prefix += folder + "/"
	}
	objects, err := s.objects(ctx, prefix)
	var keys []string
	for _, object := range objects {
		if key := strings.TrimPrefix(*object.Key, s.Prefix); blob.CheckKey(key) == nil {
			keys = append(keys, key)
		}
	}
	return keys, storageFault(ctx, err)
}

func (s *Store) objects(ctx context.Context, prefix string) (objects []types.ObjectIdentifier, err error) {
	pages := awss3.NewListObjectsV2Paginator(s.client, &awss3.ListObjectsV2Input{Bucket: &s.Bucket, Prefix: &prefix})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, object := range page.Contents {
			objects = append(objects, types.ObjectIdentifier{Key: object.Key})
		}
	}
	return objects, nil
}

// Delete implements blob.Store. It refuses the empty folder. In a bucket that keeps versions, the old
// ones stay until the bucket's own rules remove them.
func (s *Store) Delete(ctx context.Context, folder string) error {
	folder, err := blob.CleanFolder(folder)
	if err != nil {
		return err
	}
	prefix := s.Prefix + folder + "/"
	// Uploads go first, so that none can complete behind the listing.
	if err := s.abortUploads(ctx, prefix); err != nil {
		return storageFault(ctx, err)
	}
	objects, err := s.objects(ctx, prefix)
	if err != nil {
		return storageFault(ctx, err)
	}
	for batch := range slices.Chunk(objects, keysAtOnce) {
		if err := s.deleteObjects(ctx, batch); err != nil {
			return err
		}
	}
	return s.cache.Delete(ctx, folder)
}

func (s *Store) deleteObjects(ctx context.Context, objects []types.ObjectIdentifier) error {
	result, err := s.client.DeleteObjects(ctx, &awss3.DeleteObjectsInput{
		Bucket: &s.Bucket, Delete: &types.Delete{Objects: objects, Quiet: aws.Bool(true)},
	}, withContentMD5)
	if errorCode(err) == "NotImplemented" {
		return s.deleteEach(ctx, objects)
	}
	if err != nil || len(result.Errors) == 0 {
		return storageFault(ctx, err)
	}
	// The failures of single objects arrive inside a success.
	code := aws.ToString(result.Errors[0].Code)
	refused := fault.New(fault.StorageFailed, "The artifact store did not delete %d of %d files (%s).", len(result.Errors), len(objects), code)
	if code == "AccessDenied" {
		return refused.WithHint("The operator can check the bucket's permissions.")
	}
	return refused.Retry(0)
}

// deleteEach is for Google Cloud Storage, which has no bulk deletion, and takes a missing object for an error.
func (s *Store) deleteEach(ctx context.Context, objects []types.ObjectIdentifier) error {
	for _, object := range objects {
		_, err := s.client.DeleteObject(ctx, &awss3.DeleteObjectInput{Bucket: &s.Bucket, Key: object.Key})
		if err != nil && errorCode(err) != "NoSuchKey" {
			return storageFault(ctx, err)
		}
	}
	return nil
}

func (s *Store) abortUploads(ctx context.Context, prefix string) error {
	// The request names no prefix, since MinIO takes one for a whole key.
	pages := awss3.NewListMultipartUploadsPaginator(s.client, &awss3.ListMultipartUploadsInput{Bucket: &s.Bucket})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return err
		}
		for _, upload := range page.Uploads {
			if !strings.HasPrefix(aws.ToString(upload.Key), prefix) {
				continue
			}
			_, err := s.client.AbortMultipartUpload(ctx, &awss3.AbortMultipartUploadInput{Bucket: &s.Bucket, Key: upload.Key, UploadId: upload.UploadId})
			if err != nil && errorCode(err) != "NoSuchUpload" {
				return err
			}
		}
	}
	return nil
}

// withContentMD5 adds the checksum that servers other than Amazon's still demand of a bulk deletion.
func withContentMD5(o *awss3.Options) {
	if o.BaseEndpoint != nil {
		o.APIOptions = append(o.APIOptions, smithyhttp.AddContentChecksumMiddleware)
	}
}
