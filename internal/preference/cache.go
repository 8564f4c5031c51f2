package preference

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tiltyard/tiltyard/internal/prompt"
)

// Key names the state of one reply under one backbone. Keys and states are derived from users' text, and should be
// erased with it.
type Key [sha256.Size]byte

// StateKey hashes all that a state depends on.
func StateKey(b Backbone, c prompt.Conversation, reply string) Key {
	return hashOf(FormatVersion, b, visible(c), visibleReply(reply))
}

// hashOf takes values that JSON can encode.
func hashOf(values ...any) Key {
	encoded, _ := json.Marshal(values)
	return sha256.Sum256(encoded)
}

// Cache keeps states, so that training again reads only new text.
type Cache interface {
	// Get returns those of the keys' states that it has.
	Get(ctx context.Context, keys []Key) (map[Key][]float32, error)
	// Put stores states, of which it may have some already.
	Put(ctx context.Context, states map[Key][]float32) error
}

// Cached returns a StateFunc that asks read, which runs the backbone b, only for what the cache lacks.
func Cached(b Backbone, cache Cache, read StateFunc) StateFunc {
	return func(ctx context.Context, c prompt.Conversation, replies []string) ([][]float32, error) {
		keys := make([]Key, len(replies))
		for i, reply := range replies {
			keys[i] = StateKey(b, c, reply)
		}
		known, err := cache.Get(ctx, keys)
		if err != nil {
			return nil, fmt.Errorf("look up states: %w", err)
		}
		states := make([][]float32, len(replies))
		var unknown []string
		for i, key := range keys {
			states[i] = known[key]
			if states[i] == nil {
				unknown = append(unknown, replies[i])
			}
		}
		if len(unknown) == 0 {
			return states, nil
		}

		fresh, err := read.checked(ctx, c, unknown)
		if err != nil {
			return nil, err
		}
		added := make(map[Key][]float32, len(fresh))
		for i, key := range keys {
			if states[i] == nil {
				states[i], added[key], fresh = fresh[0], fresh[0], fresh[1:]
			}
		}
		if err := cache.Put(ctx, added); err != nil {
			return nil, fmt.Errorf("store states: %w", err)
		}
		return states, nil
	}
}

// checked calls f, and makes sure of one state for each reply, all of one size.
func (f StateFunc) checked(ctx context.Context, c prompt.Conversation, replies []string) ([][]float32, error) {
	states, err := f(ctx, c, replies)
	if err != nil {
		return nil, err
	}
	if len(states) != len(replies) || slices.ContainsFunc(states, func(s []float32) bool { return len(s) == 0 || len(s) != len(states[0]) }) {
		return nil, fmt.Errorf("the backbone did not give %d states of one size", len(replies))
	}
	return states, nil
}
