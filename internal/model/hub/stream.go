package hub

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"math"
	"net/http"
	"strconv"
	"strings"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/retry"
)

const (
	toTheEnd = math.MaxInt64
	// largestWhole is the most that the Hub's file servers send in one answer. They refuse more with status 400.
	largestWhole = 50e9
)

// stream reads a stretch of a file over as many connections as it takes.
type stream struct {
	ctx     context.Context
	cancel  context.CancelFunc
	remote  *remote
	name    string
	retrier *retry.Retrier

	want     expectation
	digest   hash.Hash // nil unless reading began at 0 and the hash is known
	pos, end int64
	// inRanges is set for a file that comes a range at a time, and askedEnd is where the present request ends.
	inRanges bool
	askedEnd int64
	answer   *answer
	err      error
}

func (r *remote) stream(ctx context.Context, name string, from, end int64) (*stream, error) {
	want, err := r.expect(name)
	if err != nil {
		return nil, err
	}
	s := &stream{remote: r, name: name, retrier: r.client.retryPolicy(ctx).Start(), want: want, pos: from, end: end}
	s.inRanges = want.size > largestWhole
	s.ctx, s.cancel = context.WithCancel(ctx)
	if err := s.connect(); err != nil {
		s.cancel()
		return nil, err
	}
	if from == 0 {
		s.digest = s.want.newDigest()
	}
	return s, nil
}

// Close may be called while another goroutine reads.
func (s *stream) Close() error {
	s.cancel()
	return nil
}

// Read holds back the last bytes of a corrupt file, so that even a reader that never asks for the
// end of the file learns of it.
func (s *stream) Read(p []byte) (n int, err error) {
	for n == 0 && s.err == nil && len(p) > 0 {
		n, s.err = s.readOnce(p[:min(int64(len(p)), s.end-s.pos)])
	}
	if n > 0 {
		return n, nil
	}
	return 0, s.err
}

func (s *stream) readOnce(p []byte) (int, error) {
	n, err := s.answer.Read(p)
	if n > 0 {
		s.pos += int64(n)
		// A long download survives any number of breaks.
		s.retrier.Reset()
		if s.digest != nil {
			s.digest.Write(p[:n])
		}
	}
	ended := errors.Is(err, io.EOF)
	switch {
	case (s.want.size >= 0 && s.pos >= s.want.size) || (s.want.size < 0 && ended):
		if !s.intact(n) {
			return 0, corrupt(s.name)
		}
		return n, io.EOF
	case s.pos == s.end:
		return n, io.EOF
	case err == nil:
		return n, nil
	case ended && s.pos == s.askedEnd:
		s.answer.close()
		return n, s.connect()
	case ended:
		err = unreachable(io.ErrUnexpectedEOF, false)
	}
	s.answer.close()
	if err := s.retrier.Wait(s.ctx, err); err != nil {
		return n, deadlineAsFault(err)
	}
	return n, s.connect()
}

// intact judges the file once its end is reached by a read of n bytes.
func (s *stream) intact(n int) bool {
	if s.want.size >= 0 && s.pos > s.want.size && n > 0 {
		return false
	}
	return s.digest == nil || hex.EncodeToString(s.digest.Sum(nil)) == s.want.hash
}

func (s *stream) connect() error {
	for {
		err := s.connectOnce()
		if err == nil {
			return nil
		}
		if err := s.retrier.Wait(s.ctx, err); err != nil {
			return deadlineAsFault(err)
		}
	}
}

func (s *stream) connectOnce() error {
	r, cfg := s.remote, s.remote.client.cfg
	s.askedEnd = s.end
	if s.inRanges {
		s.askedEnd = min(s.end, s.pos+cfg.RangeBytes)
	}
	a, err := r.client.get(s.ctx, r.route(s.name), r.token, s.byteRange(), max(cfg.MetadataTimeout, cfg.StallTimeout))
	if err != nil {
		return err
	}
	// A mirror's listing gives no sizes, so the refusal may be the first sign.
	if a.status == http.StatusBadRequest && !s.inRanges && s.end-s.pos > cfg.RangeBytes {
		a.close()
		s.inRanges = true
		return s.connectOnce()
	}
	if err := s.position(a); err != nil {
		a.close()
		return err
	}
	s.answer = a
	return nil
}

func (s *stream) byteRange() string {
	switch {
	case s.askedEnd != toTheEnd:
		return fmt.Sprintf("bytes=%d-%d", s.pos, s.askedEnd-1)
	case s.pos > 0:
		return fmt.Sprintf("bytes=%d-", s.pos)
	}
	return ""
}

// position checks an answer and brings it to the next byte that is wanted. A server that ignores
// ranges starts again from the first.
func (s *stream) position(a *answer) error {
	start, size := int64(0), a.length
	switch a.status {
	case http.StatusOK:
	case http.StatusPartialContent:
		start, size = parseContentRange(a.header.Get("Content-Range"))
	case http.StatusRequestedRangeNotSatisfiable:
		if s.pos < s.want.size {
			return corrupt(s.name)
		}
		a.body = http.NoBody
		return nil
	default:
		return s.remote.refusal(a, s.name)
	}
	if encoding := a.header.Get("Content-Encoding"); start < 0 || start > s.pos || (encoding != "" && encoding != "identity") {
		return fault.New(fault.HubUnavailable, "The Hub sent another range or encoding of %s than was asked for.", s.name).Retry(0)
	}
	if err := s.remote.checkCommit(s.ctx, a); err != nil {
		return err
	}
	if !s.want.learn(a.hub, size) {
		return corrupt(s.name)
	}
	if _, err := io.CopyN(io.Discard, a, s.pos-start); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// parseContentRange reads "bytes START-END/SIZE". What it cannot read is -1.
func parseContentRange(text string) (start, size int64) {
	span, total, _ := strings.Cut(strings.TrimPrefix(text, "bytes "), "/")
	first, _, _ := strings.Cut(span, "-")
	return parseSize(first), parseSize(total)
}

func parseSize(text string) int64 {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && n >= 0 {
		return n
	}
	return -1
}

// learn fills in what the listing left open, and reports whether the answer's size agrees with it.
func (e *expectation) learn(hub http.Header, size int64) bool {
	etag := strings.Trim(strings.TrimPrefix(hub.Get("X-Linked-Etag"), "W/"), `"`)
	if e.hash == "" && commitPattern.MatchString(etag) {
		e.hash = etag
	}
	if e.size < 0 {
		e.size = parseSize(hub.Get("X-Linked-Size"))
	}
	if e.size < 0 {
		e.size = size
	}
	return size < 0 || size == e.size
}

func (e *expectation) newDigest() hash.Hash {
	switch {
	case len(e.hash) == 2*sha256.Size:
		return sha256.New()
	case len(e.hash) == 2*sha1.Size && e.size >= 0:
		digest := sha1.New()
		fmt.Fprintf(digest, "blob %d\x00", e.size)
		return digest
	}
	return nil
}
