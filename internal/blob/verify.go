package blob

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"

	"github.com/tiltyard/tiltyard/internal/fault"
)

// Damaged is the fault for an object that is missing or differs from what was stored.
func Damaged(object Object, cause error) *fault.Error {
	return fault.New(fault.ArtifactCorrupt, "The stored weights are missing or damaged.").
		WithHint("Tear down the submissions that use them and redeploy, which builds them anew.").
		WithCause(fmt.Errorf("object %s: %w", object.Key, cause))
}

// Verify wraps an object's content, and reports a wrong size or hash in place of io.EOF.
func Verify(ctx context.Context, content io.ReadCloser, object Object) io.ReadCloser {
	return &verifier{ReadCloser: content, ctx: ctx, object: object, digest: sha256.New()}
}

type verifier struct {
	io.ReadCloser
	ctx    context.Context
	object Object
	digest hash.Hash
	size   int64
}

func (v *verifier) Read(p []byte) (int, error) {
	if err := v.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := v.ReadCloser.Read(p)
	v.digest.Write(p[:n])
	v.size += int64(n)
	if errors.Is(err, io.EOF) && (v.size != v.object.Size || hex.EncodeToString(v.digest.Sum(nil)) != v.object.SHA256) {
		return n, Damaged(v.object, errors.New("its size or hash differs"))
	}
	return n, err
}
