// Package realmodel gives tests real checkpoints from the Hub, through a cache that outlives them.
package realmodel

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/hub"
)

// The repos that tests use.
const (
	DistilGPT2 = "distilbert/distilgpt2"
	GPT2       = "openai-community/gpt2"
	SmolLM2    = "HuggingFaceTB/SmolLM2-135M-Instruct"
	SST2       = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
	ToxicBERT  = "unitary/toxic-bert"
	MiniLM     = "cross-encoder/ms-marco-MiniLM-L6-v2"
)

// Root returns the cache. It holds each fetched repo as owner/name, and so can serve as a models folder.
func Root(tb testing.TB) string {
	tb.Helper()
	cache, err := os.UserCacheDir()
	require.NoError(tb, err)
	return filepath.Join(cache, "tiltyard", "test-models")
}

// Fetch returns the folder of a repo with one file of weights, which tests must not change. It downloads
// what is not in the cache, and skips the test if the Hub cannot be reached or refuses.
func Fetch(tb testing.TB, repo string) model.Dir {
	tb.Helper()
	dir := filepath.Join(Root(tb), filepath.FromSlash(repo))
	require.NoError(tb, os.MkdirAll(filepath.Dir(dir), 0o755))
	// The test binaries of several packages run at once.
	lock := flock.New(dir + ".lock")
	require.NoError(tb, lock.Lock())
	defer lock.Close()
	if _, err := os.Stat(dir); err != nil {
		err := download(tb.Context(), repo, dir)
		if f := fault.As(err); f != nil && (f.Code == fault.HubUnavailable || f.Code == fault.RateLimited || f.Code == fault.Forbidden) {
			tb.Skipf("the Hub does not serve %s: %v", repo, err)
		}
		require.NoError(tb, err)
	}
	return model.Dir(dir)
}

func download(ctx context.Context, repo, dir string) error {
	config, err := hub.ConfigFromEnv(os.Getenv)
	if err != nil {
		return err
	}
	config.Attempts = 2
	client, err := hub.New(config)
	if err != nil {
		return err
	}
	defer client.Close()
	checkpoint, err := client.Resolve(ctx, hub.Ref{Repo: repo}, "")
	if err != nil {
		return err
	}
	partial := dir + ".partial"
	if err := os.MkdirAll(partial, 0o755); err != nil {
		return err
	}
	defer os.RemoveAll(partial)
	for _, name := range []string{
		"config.json", "generation_config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json",
		"vocab.json", "merges.txt", "vocab.txt", "model.safetensors",
	} {
		if err := copyFile(ctx, checkpoint.Source, name, partial); err != nil && !fault.Is(err, fault.FileNotFound) {
			return err
		}
	}
	return os.Rename(partial, dir)
}

func copyFile(ctx context.Context, source model.Source, name, dir string) error {
	r, err := source.Open(ctx, name)
	if err != nil {
		return err
	}
	defer r.Close()
	file, err := os.Create(filepath.Join(dir, name))
	if err != nil {
		return err
	}
	_, err = io.Copy(file, r)
	return errors.Join(err, file.Close())
}
