package fleet

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/serving"
)

// Tokenizer runs the checkpoint's tokenizer without its weights, until stop is called.
func (s *Service) Tokenizer(ctx context.Context, c *Checkpoint) (tokenizer model.Tokenizer, stop func(), err error) {
	if digest := c.Info().Vocabulary.Tekken; digest != "" {
		tokenizer, err = s.tekkens.Get(ctx, digest, func() (io.ReadCloser, error) {
			var file bytes.Buffer
			return io.NopCloser(&file), c.WriteVocabulary(&file)
		})
		return tokenizer, func() {}, err
	}
	file, err := os.CreateTemp(s.config.Scratch, "vocabulary-*.gguf")
	if err != nil {
		return nil, nil, fmt.Errorf("create a vocabulary file: %w", err)
	}
	// The engine has read the file by the time that it answers.
	defer os.Remove(file.Name())
	if err := errors.Join(c.WriteVocabulary(file), file.Close()); err != nil {
		return nil, nil, fmt.Errorf("write the vocabulary: %w", err)
	}
	return s.config.StartTokenizer(ctx, file.Name())
}

// retokenized is an engine with another tokenizer than its own.
type retokenized struct {
	serving.Engine
	tokenizer model.Tokenizer
}

func (r retokenized) Tokenize(ctx context.Context, text string) ([]int32, error) {
	return r.tokenizer.Tokenize(ctx, text)
}

// withTekken gives the engine of a Tekken model the exact tokenizer, whichever runtime it comes from.
func (s *Service) withTekken(ctx context.Context, a *ent.Artifact, engine serving.Engine) (serving.Engine, error) {
	if a.Info.Vocabulary.Tekken == "" {
		return engine, nil
	}
	tokenizer, err := s.tekkens.Get(ctx, a.Info.Vocabulary.Tekken, func() (io.ReadCloser, error) { return s.config.Blobs.Open(ctx, a.Weights) })
	return retokenized{engine, tokenizer}, err
}
