// Package blob defines the artifact store. Each backend is a child package.
package blob

import (
	"context"
	"io"
)

// Store keeps files under slash-separated keys.
type Store interface {
	// Put stores exactly size bytes. The object appears whole and durable, or not at all: an error
	// from r, even in place of its io.EOF, leaves nothing behind.
	Put(ctx context.Context, key string, r io.Reader, size int64) (Object, error)
	// Open streams an object, and reports a hash mismatch in place of io.EOF.
	Open(ctx context.Context, object Object) (io.ReadCloser, error)
	// Path returns a local file that holds the object, checked against its hash.
	Path(ctx context.Context, object Object) (string, error)
	// List returns the keys in a folder and below it. The empty folder is the whole store.
	List(ctx context.Context, folder string) ([]string, error)
	// Delete removes a folder with all that is in it, unfinished uploads too. "x-v1" spares "x-v10".
	Delete(ctx context.Context, folder string) error
	// Room returns a fault.DiskFull unless size more bytes fit. It is passing unless they never could.
	Room(ctx context.Context, size int64) error
}

// Object is a stored file.
type Object struct {
	Key    string `json:"key"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
}
