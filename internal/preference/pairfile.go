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
	var pairs []Pair
	warnings, err := EachPair(file, func(p Pair) error {
		pairs = append(pairs, p)
		return nil
	})
	if err != nil {
		return PairFile{}, err
	}
	return PairFile{pairs, warnings}, nil
}

// EachPair is ReadPairs for a caller who keeps the pairs elsewhere, and must drop them all after an error.
func EachPair(file io.Reader, add func(Pair) error) (warnings []string, err error) {
	limited, count := &io.LimitedReader{R: file, N: MaxFileBytes + 1}, 0
	warnings, err = probe.ReadPairs(limited, func(p probe.Pair) error {
		if count == MaxPairs {
			return tooManyPairs()
		}
		count++
		return add(Pair{ID: p.ID, Conversation: p.Conversation, Chosen: p.Chosen, Rejected: p.Rejected, Chat: p.Chat, Voter: p.Voter})
	})
	if limited.N == 0 {
		return nil, fault.New(fault.LimitExceeded, "The file is larger than %d MiB.", MaxFileBytes>>20).WithHint("Use the newest pairs, or a sample.")
	}
	return warnings, err
}
