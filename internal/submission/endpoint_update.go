package submission

import (
	"cmp"
	"context"
	"fmt"

	"github.com/tiltyard/tiltyard/ent"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/health"
	"github.com/tiltyard/tiltyard/internal/serving/remote"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// UpdateEndpoint replaces an endpoint's address, its key or both, once the server has answered to them.
// A nil one stays as it is. The submission stays the same, and so keeps its rating. It is for admins.
func (s *Service) UpdateEndpoint(ctx context.Context, slug string, url, apiKey *string) (Started, error) {
	if err := viewer.Require(ctx); err != nil {
		return Started{}, err
	}
	sub, err := s.Own(ctx, slug)
	if err != nil {
		return Started{}, err
	}
	config, err := s.changedEndpoint(sub, text(url), apiKey)
	if err != nil {
		return Started{}, err
	}
	client, err := remote.New(config)
	if err != nil {
		return Started{}, blame(err, endpointFields)
	}
	if err := client.Probe(ctx); err != nil {
		return Started{}, fault.Map(err, func(f *fault.Error) *fault.Error {
			return fault.New(f.Code, "%s Nothing was changed.", f.Message).WithHint("%s", f.Hint).WithCause(f.Cause)
		})
	}

	return s.change(ctx, sub.Slug, func(ctx context.Context, tx *store.Tx, sub *ent.Submission) (*ent.PipelineRun, error) {
		// The failures so far were those of the old key or address.
		update := health.Reset(tx.Submission.Update()).Where(entsub.ID(sub.ID)).SetEndpointURL(config.BaseURL).SetEndpointKey(s.vault.Seal(config.Key))
		if sub.StressCheck != nil && config.BaseURL != sub.EndpointURL {
			sub.StressCheck.Thinking = string(client.Thinking())
			update.SetStressCheck(sub.StressCheck)
		}
		if err := update.Exec(ctx); err != nil {
			return nil, fmt.Errorf("store the endpoint's address and key: %w", err)
		}
		return nil, nil
	})
}

// changedEndpoint lays the changes over what is stored.
func (s *Service) changedEndpoint(sub *ent.Submission, url string, apiKey *string) (remote.Config, error) {
	config := remote.Config{BaseURL: cmp.Or(url, sub.EndpointURL), Model: sub.EndpointModel, Key: text(apiKey), Timeout: s.config.CheckTimeout}
	switch {
	case sub.Kind != entsub.KindENDPOINT:
		return config, fault.New(fault.InvalidState, "%s is of the kind %s, which has no key or address.", sub.Slug, sub.Kind).At("submission")
	case url == "" && apiKey == nil:
		return config, fault.New(fault.InvalidInput, "There is nothing to change.").WithHint("Give an address, a key or both.").At("url")
	case apiKey != nil:
		return config, nil
	case len(sub.EndpointKey) > 0 && remote.OtherOrigin(sub.EndpointURL, url):
		return config, fault.New(fault.InvalidInput, "The stored key is not sent to another host or port.").
			WithHint("Give the key with the address, or an empty one for none.").At("apiKey")
	}
	key, err := s.vault.Open(sub.EndpointKey)
	config.Key = key
	return config, err
}
