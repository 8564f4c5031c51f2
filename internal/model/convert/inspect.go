package convert

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/folder"
	"github.com/tiltyard/tiltyard/internal/model/tokenizer"
	"github.com/tiltyard/tiltyard/internal/recovery"
)

// Limits bounds what Inspect reads, and with that its memory. A zero field takes its default.
type Limits struct {
	// FileBytes is the most that a config, index or tokenizer file may have: 64 MiB by default.
	// Gemma 3's tokenizer.json, the largest in use, has 32 MiB.
	FileBytes int64
	// HeaderBytes is the most that the safetensors headers may have together: 4 MiB by default.
	// A tensor takes about 130 bytes.
	HeaderBytes int64
	// Shards is the most files that the weights may be spread over: 512 by default.
	Shards int
}

func withDefaults(given []Limits) Limits {
	l := Limits{FileBytes: 64 << 20, HeaderBytes: 4 << 20, Shards: 512}
	for _, g := range given {
		l = Limits{cmp.Or(g.FileBytes, l.FileBytes), cmp.Or(g.HeaderBytes, l.HeaderBytes), cmp.Or(g.Shards, l.Shards)}
	}
	return l
}

// Inspect reads a checkpoint's config, tokenizer and safetensors headers, and reports all their faults
// at once. If the source fails, it returns that error alone: nothing is then known about the model.
func Inspect(ctx context.Context, source model.Source, limits ...Limits) (*Plan, error) {
	l := withDefaults(limits)
	files := folder.New(source, l.FileBytes)
	var (
		c                                   *config
		tok                                 *tokenizer.Tokenizer
		shards                              []*shard
		configErr, tokenizerErr, weightsErr error
		group                               errgroup.Group
	)
	read := func(part func()) {
		group.Go(recovery.Wrap(func() error {
			part()
			return nil
		}))
	}
	read(func() { c, configErr = readConfig(ctx, files) })
	read(func() { tok, tokenizerErr = tokenizer.Load(ctx, files) })
	read(func() { shards, weightsErr = readShards(ctx, files, l) })
	if err := group.Wait(); err != nil {
		return nil, fmt.Errorf("inspect the checkpoint: %w", err)
	}
	if failed, ok := errors.AsType[*folder.SourceError](errors.Join(configErr, weightsErr, tokenizerErr)); ok {
		return nil, failed.Err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if errors.Is(weightsErr, errAdapter) {
		// That an adapter has no config and no tokenizer is not worth saying.
		return nil, weightsErr
	}

	p := &Plan{source: source, shards: shards}
	if configErr == nil {
		p.layout, configErr = newLayout(c)
	}
	if configErr == nil && weightsErr == nil {
		weightsErr = p.bind()
	}
	if tokenizerErr == nil && p.info.VocabularySize > 0 {
		tokenizerErr = p.fit(tok, c)
	}
	if err := errors.Join(configErr, weightsErr, tokenizerErr); err != nil {
		return nil, err
	}
	p.describe(c)
	return p, nil
}

func (p *Plan) fit(tok *tokenizer.Tokenizer, c *config) error {
	fitted, err := tok.Fit(tokenizer.Model{
		Family:  p.layout.family,
		Rows:    p.info.VocabularySize,
		Pooling: p.layout.pooling,
		BOS:     p.tokenIDs(configFile, c.values, "bos_token_id"),
		Ends:    slices.Concat(p.tokenIDs(configFile, c.values, "eos_token_id"), p.tokenIDs(generationFile, c.generation, "eos_token_id")),
		Padding: p.tokenIDs(configFile, c.values, "pad_token_id"),
	})
	if err != nil {
		return err
	}
	p.info.Vocabulary, p.vocabulary, p.warnings = fitted.Vocabulary, fitted.Metadata, append(p.warnings, fitted.Warnings...)
	p.chatTemplate = fitted.ChatTemplate
	if p.layout.pooling == model.PoolLast {
		p.info.EndToken = tok.EndToken(p.tokenIDs(configFile, c.values, "eos_token_id"))
	}
	return nil
}

func (p *Plan) describe(c *config) {
	l, info := p.layout, &p.info
	info.Architecture, info.ContextTokens, info.Pooling = l.class, l.context, l.pooling
	info.Layers, info.HiddenSize = l.layers, l.hidden
	info.Heads, info.KVHeads, info.HeadSize = l.heads, l.kvHeads, l.headSize
	p.warnings = append(p.warnings, l.warnings...)
	if stated, ok := c.values["vocab_size"].(float64); ok && stated != float64(info.VocabularySize) {
		p.warnings = append(p.warnings, fmt.Sprintf("config.json gives a vocab_size of %.0f, but the embedding has %d rows, which count.", stated, info.VocabularySize))
	}
	if l.pooling != "" {
		info.Labels, info.MultiLabel = c.labels(l.outputs), l.multiLabel
	}
}
