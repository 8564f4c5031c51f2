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
	"github.com/tiltyard/tiltyard/internal/model/lora"
	"github.com/tiltyard/tiltyard/internal/model/tokenizer"
	"github.com/tiltyard/tiltyard/internal/recovery"
)

// Limits bounds what Inspect reads, and with that its memory. A zero field takes its default.
type Limits struct {
	// FileBytes is the most that a config, index or tokenizer file may have: 616 MiB by default.
	// Gemma 3's tokenizer.json, the largest in use, has 32 MiB.
	FileBytes int64
	// HeaderBytes is the most that the safetensors headers may have together: 16 MiB by default.
	// A tensor takes about 130 bytes.
	HeaderBytes int64
	// Shards is the most files that the weights may be spread over: 512 by default.
	Shards int
}

func withDefaults(given []Limits) Limits {
	l := Limits{FileBytes: 64 << 20, HeaderBytes: 16 << 20, Shards: 512}
	for _, g := range given {
		l = Limits{cmp.Or(g.FileBytes, l.FileBytes), cmp.Or(g.HeaderBytes, l.HeaderBytes), cmp.Or(g.Shards, l.Shards)}
	}
	return l
}

// Inspect reads a checkpoint's config, tokenizer and safetensors headers, and reports all their faults
// at once. If the source fails, it returns that error alone: nothing is then known about the model.
// An adapter beside the weights is left out, with a warning: ReadAdapter is for that.
func Inspect(ctx context.Context, source model.Source, limits ...Limits) (*Plan, error) {
	return inspect(ctx, source, withDefaults(limits), nil)
}

// inspect takes nil for no adapter.
func inspect(ctx context.Context, source model.Source, l Limits, adapter *Adapter) (*Plan, error) {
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
	loadConfig, loadTokenizer := readConfig, tokenizer.Load
	if adapter != nil {
		loadConfig, loadTokenizer = adapter.readConfig, adapter.loadTokenizer
	}
	read(func() { c, configErr = loadConfig(ctx, files) })
	read(func() { tok, tokenizerErr = loadTokenizer(ctx, files) })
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

	p := &Plan{shards: shards}
	if errors.Is(weightsErr, errAdapter) {
		// That an adapter has no config and no tokenizer is not worth saying.
		configErr, tokenizerErr = nil, nil
	} else if configErr == nil {
		p.layout, configErr = newLayout(c)
	}
	b := newBinding(p.layout)
	if configErr == nil && weightsErr == nil {
		weightsErr = b.takeShards(shards)
	}
	err := errors.Join(configErr, weightsErr)
	if err == nil {
		err = p.bind(b, adapter)
	} else if adapter != nil {
		err = adapter.blameBase(err, c)
	}
	if tokenizerErr == nil && p.info.VocabularySize > 0 {
		tokenizerErr = p.fit(tok, c)
	}
	if err := errors.Join(err, tokenizerErr); err != nil {
		return nil, err
	}
	p.describe(c, adapter != nil)
	if adapter == nil && slices.ContainsFunc(files.Files(), func(f model.File) bool { return f.Name == lora.WeightsFile || f.Name == pickledAdapter }) {
		p.warnings = append(p.warnings, "The adapter beside the weights is not merged into them.")
	}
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

func (p *Plan) describe(c *config, adapted bool) {
	l, info := p.layout, &p.info
	info.Architecture, info.ContextTokens, info.Pooling = l.class, l.context, l.pooling
	info.Layers, info.HiddenSize = l.layers, l.hidden
	info.Heads, info.KVHeads, info.HeadSize = l.heads, l.kvHeads, l.headSize
	info.Experts, info.ActiveExperts, info.ExpertSize = l.experts, l.activeExperts, l.expertSize
	p.warnings = append(p.warnings, l.warnings...)
	// An adapter with added tokens has more rows than its base's config knows of.
	if stated, ok := c.values["vocab_size"].(float64); ok && !adapted && stated != float64(info.VocabularySize) {
		p.warnings = append(p.warnings, fmt.Sprintf("config.json gives a vocab_size of %.0f, but the embedding has %d rows, which count.", stated, info.VocabularySize))
	}
	if l.pooling != "" {
		info.Labels, info.MultiLabel = c.labels(l.outputs), l.multiLabel
	}
}
