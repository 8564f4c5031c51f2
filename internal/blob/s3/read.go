package s3

import (
	"context"
	"fmt"
	"io"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/tiltyard/tiltyard/internal/blob"
)

// Open implements blob.Store. A download that breaks off goes on from where it was.
func (s *Store) Open(ctx context.Context, object blob.Object) (io.ReadCloser, error) {
	if err := blob.CheckKey(object.Key); err != nil {
		return nil, err
	}
	d := &download{ctx: ctx, store: s, object: object}
	if err := d.request(); err != nil {
		return nil, err
	}
	return blob.Verify(ctx, d, object), nil
}

type download struct {
	ctx    context.Context
	store  *Store
	object blob.Object

	body io.ReadCloser
	// start is the offset at which body began.
	start, offset int64
}

func (d *download) request() error {
	get := &awss3.GetObjectInput{Bucket: &d.store.Bucket, Key: aws.String(d.store.Prefix + d.object.Key)}
	if d.offset > 0 {
		get.Range = aws.String(fmt.Sprintf("bytes=%d-", d.offset))
	}
	response, err := d.store.client.GetObject(d.ctx, get)
	if errorCode(err) == "NoSuchKey" {
		return blob.Damaged(d.object, err)
	}
	if err != nil {
		return storageFault(d.ctx, err)
	}
	d.body, d.start = response.Body, d.offset
	return nil
}

func (d *download) Read(p []byte) (int, error) {
	n, err := d.body.Read(p)
	d.offset += int64(n)
	switch {
	case err == nil || err == io.EOF:
		return n, err
	case d.offset == d.start:
		// Only a connection that has brought something earns another.
		return n, storageFault(d.ctx, err)
	}
	_ = d.body.Close()
	return n, d.request()
}

func (d *download) Close() error { return d.body.Close() }
