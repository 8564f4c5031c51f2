package fleet

import (
	"context"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/internal/model/head"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/serving"
)

// Classify scores inputs with a classifier: encode makes their ids, the engine their hidden states,
// and score reads each through the classifier's head.
func (s *Service) Classify(
	ctx context.Context, a *ent.Artifact,
	encode func(*prompt.Encoder) ([][]int32, error), score func(*head.Head, []float32) (float64, error),
) ([]float64, error) {
	var states [][]float32
	err := s.Use(ctx, a, func(engine serving.Engine) error {
		inputs, err := encode(prompt.NewEncoder(a.Info.Vocabulary, engine))
		if err == nil {
			states, err = engine.Embed(ctx, inputs)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	h, err := s.head(ctx, a)
	if err != nil {
		return nil, err
	}
	scores := make([]float64, len(states))
	for i, state := range states {
		if scores[i], err = score(h, state); err != nil {
			return nil, err
		}
	}
	return scores, nil
}

func (s *Service) head(ctx context.Context, a *ent.Artifact) (*head.Head, error) {
	if h, ok := s.heads.Load(a.ID); ok {
		return h.(*head.Head), nil
	}
	file, err := s.config.Blobs.Open(ctx, *a.Head)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	h, err := head.Load(file)
	if err == nil {
		s.heads.Store(a.ID, h)
	}
	return h, err
}
