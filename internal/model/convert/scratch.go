package convert

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"syscall"

	"github.com/tiltyard/tiltyard/internal/fault"
)

// scratch is a file for the pieces that pass before they can be converted. It is made when first needed and has
// no name, so not even a crash leaves it behind.
//
// The reading goroutine reserves and fills its extents, workers read them, and the writing goroutine releases
// them. The lock guards only the list of those in use.
type scratch struct {
	dir  string
	file *os.File

	mu sync.Mutex
	// taken is in the order of the file.
	taken []*extent
}

type extent struct{ offset, size int64 }

// reserve returns the first gap that is large enough, so the file grows only to what must wait at one time.
func (s *scratch) reserve(size int64) (*extent, error) {
	if s.file == nil {
		file, err := os.CreateTemp(s.dir, ".tiltyard-scratch-*")
		if err != nil {
			return nil, scratchError(err)
		}
		s.file = file
		if err := os.Remove(file.Name()); err != nil {
			return nil, scratchError(err)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	e, i := &extent{size: size}, 0
	for ; i < len(s.taken) && s.taken[i].offset-e.offset < size; i++ {
		e.offset = s.taken[i].offset + s.taken[i].size
	}
	s.taken = slices.Insert(s.taken, i, e)
	return e, nil
}

// release takes nil too.
func (s *scratch) release(e *extent) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.taken = slices.DeleteFunc(s.taken, func(other *extent) bool { return other == e })
}

func (s *scratch) writeAt(data []byte, offset int64) error {
	if _, err := s.file.WriteAt(data, offset); err != nil {
		return scratchError(err)
	}
	return nil
}

func (s *scratch) close() {
	if s.file != nil {
		_ = s.file.Close()
	}
}

// errScratch marks a failure that says nothing about the shard, whose rest need not be read.
var errScratch = errors.New("use the scratch file")

func scratchError(err error) error {
	err = fmt.Errorf("%w: %w", errScratch, err)
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return fault.New(fault.DiskFull, "The disk has no room for the weights that wait during the conversion.").
			WithHint("Free some space: experts, quantized weights and adapters pass through a scratch file.").WithCause(err).Retry(0)
	}
	return err
}
