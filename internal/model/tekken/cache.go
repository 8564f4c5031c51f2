package tekken

import (
	"context"
	"fmt"
	"io"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/semaphore"
)

// cached is how many vocabularies stay in memory. Mistral has published only a few.
const cached = 8

// Cache keeps the tokenizers that were used last, by digest.
//
// It is safe for concurrent use. Only one file is read at a time, so a burst of first requests reads it once, and a
// tokenizer that is in memory never waits for that. A failure is not remembered.
type Cache struct {
	tokenizers *lru.Cache[string, *Tokenizer]
	reading    *semaphore.Weighted
}

// NewCache returns an empty Cache.
func NewCache() *Cache {
	tokenizers, _ := lru.New[string, *Tokenizer](cached) // The size is valid.
	return &Cache{tokenizers, semaphore.NewWeighted(1)}
}

// Get returns the tokenizer with the digest, and opens its GGUF file only if it must.
func (c *Cache) Get(ctx context.Context, digest string, open func() (io.ReadCloser, error)) (*Tokenizer, error) {
	if t, ok := c.tokenizers.Get(digest); ok {
		return t, nil
	}
	if err := c.reading.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer c.reading.Release(1)
	if t, ok := c.tokenizers.Get(digest); ok {
		return t, nil
	}
	file, err := open()
	if err != nil {
		return nil, fmt.Errorf("open the model for its vocabulary: %w", err)
	}
	defer file.Close()
	t, err := Read(file, digest)
	if err != nil {
		return nil, err
	}
	c.tokenizers.Add(digest, t)
	return t, nil
}
