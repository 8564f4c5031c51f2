package standalone

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"os"
	"path/filepath"

	"github.com/tiltyard/tiltyard/internal/preference"
)

// stateFolder is a preference.Cache with a file of little-endian floats for each state. It takes no lock: a file
// that is still being written, or was cut short by a crash, counts as missing.
type stateFolder struct {
	dir string
	// size is the number of a state's values.
	size int
}

func newStateFolder(cache string, size int) stateFolder {
	return stateFolder{filepath.Join(cache, "states"), size}
}

func (f stateFolder) path(key preference.Key) string {
	return filepath.Join(f.dir, hex.EncodeToString(key[:1]), hex.EncodeToString(key[1:]))
}

// Get implements preference.Cache.
func (f stateFolder) Get(_ context.Context, keys []preference.Key) (map[preference.Key][]float32, error) {
	found := map[preference.Key][]float32{}
	for _, key := range keys {
		data, err := os.ReadFile(f.path(key))
		if err != nil {
			continue
		}
		state := make([]float32, f.size)
		if _, err := binary.Decode(data, binary.LittleEndian, state); err == nil {
			found[key] = state
		}
	}
	return found, nil
}

// Put implements preference.Cache.
func (f stateFolder) Put(_ context.Context, states map[preference.Key][]float32) error {
	for key, state := range states {
		if err := os.MkdirAll(filepath.Dir(f.path(key)), 0o700); err != nil {
			return unwritable(f.dir, err)
		}
		data, _ := binary.Append(nil, binary.LittleEndian, state) // Floats always encode.
		if err := os.WriteFile(f.path(key), data, 0o600); err != nil {
			return unwritable(f.dir, err)
		}
	}
	return nil
}
