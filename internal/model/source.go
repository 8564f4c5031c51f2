// Package model describes a checkpoint and where its files come from. Its children fetch, read and
// convert checkpoints.
package model

import (
	"context"
	"io"
)

// Source is one fixed version of a checkpoint's folder. Names are slash-separated and relative to
// that folder. A file that is not there is a fault with the code fault.FileNotFound.
type Source interface {
	// Files lists the folder, or returns nil when the source cannot: a mirror may serve no listing.
	Files() []File
	// Peek returns up to length bytes from offset, fewer where the file ends, without fetching the rest.
	Peek(ctx context.Context, name string, offset, length int64) ([]byte, error)
	// Open streams a whole file. Where the file's hash is known, a mismatch is reported in place of
	// io.EOF, so bytes can be trusted only once the reader has been read to its end.
	Open(ctx context.Context, name string) (io.ReadCloser, error)
}

// File is an entry of a Source.
type File struct {
	Name string
	// Size is in bytes, or -1 when unknown.
	Size int64
}
