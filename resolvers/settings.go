package resolvers

import (
	"context"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/prompt"
)

func (r *queryResolver) FormatterPreset(ctx context.Context, preset prompt.Preset) (*prompt.Formatter, error) {
	if preset == prompt.Model {
		return nil, fault.New(fault.InvalidInput, "The templates of MODEL depend on the repo.").WithHint("Ask submissionCheck for them.").At("preset")
	}
	formatter, known := preset.Formatter()
	if !known {
		return nil, fault.New(fault.InvalidInput, "%.40q is no preset.", preset).At("preset")
	}
	return &formatter, nil
}
