package submission

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"reflect"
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
	// Unlisted has no JSON unless it is given, since stored receipts were made without it.
	Unlisted         *bool `json:",omitempty"`
	GenerationParams record.GenerationParamsInput
	IdempotencyKey   *string
}

var endpointFields = map[string]string{"": "url", "model": "model", "key": "apiKey"}

// CreateEndpoint enters an existing server. It is for admins, since it makes the server fetch an address.
func (s *Service) CreateEndpoint(ctx context.Context, in EndpointInput) (Started, error) {
	if err := viewer.Require(ctx); err != nil {
		return Started{}, err
	}
	in = in.trimmed()
	return s.createEndpoint(ctx, in, "", newReceipt(in.IdempotencyKey, in))
}

func (in EndpointInput) trimmed() EndpointInput {
	in.Name, in.URL, in.Model = strings.TrimSpace(in.Name), strings.TrimSpace(in.URL), strings.TrimSpace(in.Model)
	return in
}

func (s *Service) createEndpoint(ctx context.Context, in EndpointInput, modelName string, receipt receipt) (Started, error) {
	save, err := s.saveEndpoint(in, modelName)
	if err != nil {
		return Started{}, err
	}
	return s.admit(ctx, receipt, save)
}

// saveEndpoint checks an endpoint, and returns what stores it.
func (s *Service) saveEndpoint(in EndpointInput, modelName string) (saveFunc, error) {
	labels, params, err := checkEndpoint(in, modelName)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, tx *store.Tx, create *ent.SubmissionCreate) (*ent.Submission, error) {
		name, err := NextName(ctx, tx.Client, in.Name)
		if err != nil {
			return nil, err
		}
		labels.set(create, name, in.Name)
		return create.SetKind(entsub.KindENDPOINT).SetPrivate(valueOr(in.Private, false)).SetNillableUnlisted(in.Unlisted).SetGenerationParams(&params).
			SetLanguageModel(in.Model).SetEndpointURL(in.URL).SetEndpointModel(in.Model).SetEndpointKey(s.vault.Seal(text(in.APIKey))).Save(ctx)
	}, nil
}

// checkEndpoint reports every fault at once, or returns the names and the settings that would be stored.
func checkEndpoint(in EndpointInput, modelName string) (labels, record.GenerationParams, error) {
	labels := labelsOf(&modelName, in.DisplayName, in.ModelGroup)
	if in.GenerationParams.StoppingWords == nil {
		// A chat model ends its own turn.
		in.GenerationParams.StoppingWords = []string{}
	}
	// An endpoint gives no score to rank candidates by.
	params, paramsErr := generationParams(in.GenerationParams, 1, 0)
	_, remoteErr := remote.New(remote.Config{BaseURL: in.URL, Model: in.Model, Key: text(in.APIKey)})
	all := faults{checkName("name", in.Name), blame(remoteErr, endpointFields), labels.check(), paramsErr}
	if in.Name == "" {
		all.add(fault.New(fault.InvalidInput, "The name is empty.").WithHint("Give the name that the leaderboard is to show.").At("name"))
	}
	labels.model = cmp.Or(labels.model, in.Name)
	return labels, params, all.err()
}

// resubmitEndpoint enters the origin's server and model again, as its next version, with other settings.
func (s *Service) resubmitEndpoint(ctx context.Context, origin *ent.Submission, in ResubmitInput) (Started, error) {
	input, modelName, err := s.resubmittedEndpoint(ctx, origin, in)
	if err != nil {
		return Started{}, err
	}
	return s.createEndpoint(ctx, input, modelName, in.receipt(origin))
}

func (s *Service) resubmittedEndpoint(ctx context.Context, origin *ent.Submission, in ResubmitInput) (input EndpointInput, modelName string, err error) {
	if err := viewer.Require(ctx); err != nil {
		return EndpointInput{}, "", err
	}
	// An endpoint keeps no request, so its settings stand in for one.
	asked := *origin
	asked.Request = record.Request{ModelName: &origin.ModelName, ModelGroup: &origin.ModelGroup}
	if origin.DisplayName != origin.ModelName {
		asked.Request.DisplayName = &origin.DisplayName
	}
	settings, err := json.Marshal(origin.GenerationParams)
	if err != nil {
		return EndpointInput{}, "", fmt.Errorf("encode the settings of %s: %w", origin.Slug, err)
	}
	if err := json.Unmarshal(settings, &asked.Request.GenerationParams); err != nil {
		return EndpointInput{}, "", fmt.Errorf("read the settings of %s: %w", origin.Slug, err)
	}
	req, err := overlay(&asked, in.Request, in.Clear)
	if err != nil {
		return EndpointInput{}, "", err
	}
	usable := record.Request{
		Private: req.Private, Unlisted: req.Unlisted, ModelName: req.ModelName, DisplayName: req.DisplayName, ModelGroup: req.ModelGroup, GenerationParams: req.GenerationParams,
	}
	if !reflect.DeepEqual(req, usable) {
		return EndpointInput{}, "", fault.New(fault.InvalidInput, "%s is an endpoint, which has no repo, quantization, prompt format or reward model.", origin.Slug).
			WithHint("Change only generationParams, private, unlisted and the names.").At("submission")
	}
	key, err := s.vault.Open(origin.EndpointKey)
	if err != nil {
		return EndpointInput{}, "", err
	}
	return EndpointInput{
		Name: origin.RepoKey, URL: origin.EndpointURL, Model: origin.EndpointModel, APIKey: &key,
		DisplayName: req.DisplayName, ModelGroup: req.ModelGroup, Private: req.Private, Unlisted: req.Unlisted, GenerationParams: req.GenerationParams,
	}, text(req.ModelName), nil
}
