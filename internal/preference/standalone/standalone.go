// Package standalone runs a reward's backbone without a server. It keeps the converted model, and the states that it
// has read, in a folder.
package standalone

import (
	"context"
	"fmt"

	"github.com/tiltyard/tiltyard/internal/model/convert"
	"github.com/tiltyard/tiltyard/internal/model/hub"
	"github.com/tiltyard/tiltyard/internal/preference"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/serving"
	"github.com/tiltyard/tiltyard/internal/serving/local"
)

// The size of the engine, which reads one conversation with its replies at a time.
const (
	engineSequences = 8
	engineTokens    = 4096
)

// Config says where backbones come from and how they run.
type Config struct {
	Hub   *hub.Client
	Token string
	// Dir is the cache. Several processes may share it.
	Dir string
	// Engine describes the runtime, but for its Store.
	Engine local.Config
	// Say gets sentences on what takes time or is done in another way.
	Say func(text string)
	// Converting is called when a download begins. It returns what follows the download, and what ends that.
	Converting func(totalBytes int64) (progress func(convert.Progress), done func())
}

// Backbone is ready to read. Its engine is a child process, which starts when a state is first missing from the cache.
type Backbone struct {
	// Backbone has its revision and layers settled.
	preference.Backbone
	States  preference.StateFunc
	runtime *local.Runtime
}

// Open fetches and converts a backbone, unless the cache has it. Layers of 0 are preference.DefaultLayers.
func Open(ctx context.Context, config Config, wanted preference.Backbone) (*Backbone, error) {
	built, err := config.build(ctx, wanted)
	if err != nil {
		return nil, err
	}
	config.Engine.Store = built.store
	runtime, _, err := local.New(ctx, config.Engine)
	if err != nil {
		return nil, fmt.Errorf("start the runtime: %w", err)
	}
	spec := serving.Spec{Name: "backbone", Weights: built.Weights, Model: built.Info, ContextTokens: engineTokens, Sequences: engineSequences}
	read := func(ctx context.Context, c prompt.Conversation, replies []string) ([][]float32, error) {
		engine, release, err := runtime.Acquire(ctx, spec)
		if err != nil {
			return nil, fmt.Errorf("start the backbone's engine: %w", err)
		}
		defer release()
		return preference.ReadStates(ctx, engine, built.Info.Vocabulary, c, replies)
	}
	states := preference.Cached(built.Backbone, newStateFolder(config.Dir, built.Info.HiddenSize), read)
	return &Backbone{built.Backbone, states, runtime}, nil
}

// Close ends the engine.
func (b *Backbone) Close() { b.runtime.Close() }
