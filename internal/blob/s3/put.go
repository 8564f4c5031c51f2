package s3

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager"

	"github.com/tiltyard/tiltyard/internal/blob"
)

const (
	// An upload holds partsAtOnce+2 parts in memory. Past 10,000 parts, the uploader makes them larger.
	partBytes   = 8 << 20
	partsAtOnce = 4
	// abortTimeout gives the abort of a canceled upload a live context.
	abortTimeout = 10 * time.Second
)

// Put implements blob.Store. It returns an error of r as it is.
func (s *Store) Put(ctx context.Context, key string, r io.Reader, size int64) (blob.Object, error) {
	if err := blob.CheckKey(key); err != nil {
		return blob.Object{}, err
	}
	body := &source{r: io.LimitReader(r, size+1), key: key, size: size, digest: sha256.New()}
	uploader := transfermanager.New(s.client, func(o *transfermanager.Options) {
		o.PartSizeBytes, o.MultipartUploadThreshold, o.Concurrency, o.FailTimeout = partBytes, partBytes, partsAtOnce, abortTimeout
		o.RequestChecksumCalculation = s.client.Options().RequestChecksumCalculation
	})
	_, err := uploader.UploadObject(ctx, &transfermanager.UploadObjectInput{
		Bucket: &s.Bucket, Key: aws.String(s.Prefix + key), Body: body, ContentLength: &size,
	})
	if body.err != nil {
		return blob.Object{}, body.err
	}
	if err != nil {
		return blob.Object{}, storageFault(ctx, err)
	}
	return blob.Object{Key: key, Size: size, SHA256: hex.EncodeToString(body.digest.Sum(nil))}, nil
}

// source hashes what is uploaded. The uploader commits only after io.EOF, which source withholds from
// content of the wrong size.
type source struct {
	r          io.Reader
	key        string
	size, read int64
	digest     hash.Hash
	err        error
}

func (s *source) Read(p []byte) (int, error) {
	if s.err != nil {
		return 0, s.err
	}
	n, err := s.r.Read(p)
	s.digest.Write(p[:n])
	s.read += int64(n)
	if err == io.EOF { //nolint:errorlint // A wrapped EOF is a failure of the source.
		if s.read == s.size {
			return n, io.EOF
		}
		err = fmt.Errorf("blob: the content of %s is not the %d bytes that were announced", s.key, s.size)
	}
	s.err = err
	return n, err
}
