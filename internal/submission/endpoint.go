package submission

import (
	"context"
	"strings"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/record"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/serving/remote"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// EndpointInput describes an OpenAI-compatible server.
type EndpointInput struct {
	Name, URL, Model        string
	APIKey                  *string `json:"-"`
	DisplayName, ModelGroup *string
	Private                 *bool
	GenerationParams        record.GenerationParamsInput
	IdempotencyKey          *string
}

var endpointFields = map[string]string{"": "url", "model": "model", "key": "apiKey"}

// CreateEndpoint enters an existing server. It is for admins, since it makes the server fetch an address.
func (s *Service) CreateEndpoint(ctx context.Context, in EndpointInput) (Started, error) {
	if err := viewer.Require(ctx); err != nil {
		return Started{}, err
	}
	in.Name, in.URL, in.Model = strings.TrimSpace(in.Name), strings.TrimSpace(in.URL), strings.TrimSpace(in.Model)
	labels := labelsOf(nil, in.DisplayName, in.ModelGroup)
	// An endpoint gives no score to rank candidates by.
	params, paramsErr := generationParams(in.GenerationParams, 1, 0)
	_, remoteErr := remote.New(remote.Config{BaseURL: in.URL, Model: in.Model, Key: text(in.APIKey)})
	all := faults{checkName("name", in.Name), blame(remoteErr, endpointFields), labels.check(), paramsErr}
	if in.Name == "" {
		all.add(fault.New(fault.InvalidInput, "The name is empty.").WithHint("Give the name that the leaderboard is to show.").At("name"))
	}
	if err := all.err(); err != nil {
		return Started{}, err
	}

	labels.model = in.Name
	return s.admit(ctx, newReceipt(in.IdempotencyKey, in), func(ctx context.Context, tx *store.Tx, create *ent.SubmissionCreate) (*ent.Submission, error) {
		name, err := NextName(ctx, tx.Client, in.Name)
		if err != nil {
			return nil, err
		}
		labels.set(create, name, in.Name)
		return create.SetKind(entsub.KindENDPOINT).SetPrivate(valueOr(in.Private, false)).SetGenerationParams(&params).
			SetLanguageModel(in.Model).SetEndpointURL(in.URL).SetEndpointModel(in.Model).SetEndpointKey(s.vault.Seal(text(in.APIKey))).Save(ctx)
	})
}
