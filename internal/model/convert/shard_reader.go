package convert

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/tiltyard/tiltyard/internal/fault"
)

// shardReader reads a shard forwards.
type shardReader struct {
	io.ReadCloser
	shard *shard
	// file is set for a plain file, which has no hash to report at its end and may be read anywhere.
	file     *os.File
	position int64
	// err is what ended the stream: io.EOF, or the source's failure.
	err error
}

func openShard(ctx context.Context, s *shard) (*shardReader, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	stream, err := s.source.Open(ctx, s.name)
	if err != nil {
		return nil, withContext("open "+s.name, err)
	}
	file, _ := stream.(*os.File)
	return &shardReader{ReadCloser: stream, shard: s, file: file}, nil
}

// Read remembers the stream's error, which io.ReadFull drops when it comes with the last bytes.
func (r *shardReader) Read(data []byte) (n int, err error) {
	if r.err == nil {
		n, r.err = r.ReadCloser.Read(data)
		r.position += int64(n)
	}
	return n, r.err
}

func (r *shardReader) checkHeader() error {
	hash := sha256.New()
	if _, err := io.CopyN(hash, r, r.shard.header.DataStart); err != nil {
		return err
	}
	if [sha256.Size]byte(hash.Sum(nil)) != r.shard.header.Digest {
		return fault.New(fault.InvalidModel, "%s has changed since it was inspected.", r.shard.name).
			WithHint("Wait until the file is complete, and try again.")
	}
	return nil
}

// readAt fills data from an offset that is not behind the last.
func (r *shardReader) readAt(data []byte, offset int64) error {
	if r.file != nil {
		_, err := r.file.ReadAt(data, offset)
		return err
	}
	if _, err := io.CopyN(io.Discard, r, offset-r.position); err != nil {
		return err
	}
	_, err := io.ReadFull(r, data)
	return err
}

// finish reads the stream to its end, where a corrupted download shows, and only then lets the verdict
// on the shard's contents stand.
func (r *shardReader) finish(ctx context.Context, verdict error, progress func(read int64)) error {
	for r.file == nil && r.err == nil && ctx.Err() == nil {
		_, _ = io.CopyN(io.Discard, r, chunkBytes)
		progress(min(r.position, r.shard.header.Size))
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case r.err != nil && r.err != io.EOF: //nolint:errorlint // Only the bare io.EOF is a clean end.
		return withContext("read "+r.shard.name, r.err)
	case errors.Is(verdict, io.EOF), errors.Is(verdict, io.ErrUnexpectedEOF), r.file == nil && r.position < r.shard.header.Size:
		return fault.New(fault.InvalidModel, "%s ends before the tensors that its header lists.", r.shard.name).
			WithHint("Copy or upload the file again.")
	}
	return verdict
}

// withContext names the step in an internal error. A fault keeps its text.
func withContext(step string, err error) error {
	if fault.As(err) != nil {
		return err
	}
	return fmt.Errorf("%s: %w", step, err)
}
