package preference

import (
	"io"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/probe"
)

// MaxFileBytes bounds a file of pairs, and so the text that a training holds in memory.
const MaxFileBytes = 128 << 20

// PairFile is what a file of pairs holds.
type PairFile struct {
	Pairs []Pair
	// Warnings are sentences on what was left out.
	Warnings []string
}

// ReadPairs reads JSON or JSON Lines in TRL's plain or conversational form. It returns all pairs or none. A fault
// in the file names its line.
func ReadPairs(file io.Reader) (PairFile, error) {
	limited := &io.LimitedReader{R: file, N: MaxFileBytes + 1}
	var pairs []Pair
	warnings, err := probe.ReadPairs(limited, func(p probe.Pair) error {
		if len(pairs) == MaxPairs {
			return tooManyPairs()
		}
		pairs = append(pairs, Pair(p))
		return nil
	})
	if limited.N == 0 {
		return PairFile{}, fault.New(fault.LimitExceeded, "The file is larger than %d MiB.", MaxFileBytes>>20).WithHint("Use the newest pairs, or a sample.")
	}
	if err != nil {
		return PairFile{}, err
	}
	return PairFile{pairs, warnings}, nil
}
