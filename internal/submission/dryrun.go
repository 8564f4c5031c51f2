package submission

import (
	"cmp"
	"context"
	"errors"

	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model/hub"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/serving/remote"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// Report is what a submission would become.
type Report struct {
	ModelRepo, Revision string
	ModelArchitecture   string
	ModelNumParameters  int64
	Quantization        string
	RewardModel         string
	GenerationParams    record.GenerationParams
	Formatter           *prompt.Formatter
	Private, Unlisted   bool
	// Subfolder and the names are nil where they are left to their defaults.
	Subfolder, ModelName, DisplayName, ModelGroup *string
	// GGUFFile is nil for safetensors.
	GGUFFile *string
	RewardReport
	// Base is nil unless the model is an adapter.
	Base *hub.Ref

	// The sizes count the reward model too.
	DownloadBytes, ArtifactBytes, MemoryBytes int64

	ModelInput  string
	InputTokens int
	Cut         prompt.Cut
	Warnings    []string
}

// ModelSize is the rounded number of parameters.
func (r *Report) ModelSize() string { return ModelSize(r.ModelNumParameters) }

// sample uses every template once or more.
var sample = prompt.Conversation{
	BotName: "Rosa", UserName: "Traveler", Memory: "Rosa runs the bakery of a mountain village.", Prompt: "Rosa: Mind the step, it's icy.",
	Messages: []prompt.Message{
		{Sender: prompt.User, Text: "Good morning!"},
		{Sender: prompt.Bot, Text: "Morning! You're up early."},
		{Sender: prompt.User, Text: "What's fresh today?"},
	},
}

// Check runs the checks of Create and renders a conversation, or a sample for nil. It stores nothing.
func (s *Service) Check(ctx context.Context, in Input, c *prompt.Conversation) (*Report, error) {
	if err := viewer.Require(ctx, viewer.Developer); err != nil {
		return nil, err
	}
	conversation := valueOr(c, sample)
	a := s.apply(ctx, in)
	a.dryRun = true
	r, err := s.checkInTime(ctx, a)
	if err := errors.Join(err, conversation.Validate(s.config.Conversation)); err != nil {
		return nil, err
	}
	if !r.complete() {
		return nil, fault.New(fault.Timeout, "The Hub did not answer within %s.", s.config.CheckTimeout).
			WithHint("Try again in a minute. A real submit would leave its checks to its run.").At("modelRepo")
	}

	tokenizer, stop, err := s.fleet.Tokenizer(ctx, r.model)
	if err != nil {
		return nil, err
	}
	defer stop()
	info := r.model.Info()
	input, err := prompt.Build(ctx, prompt.NewEncoder(info.Vocabulary, tokenizer), *r.formatter, conversation, r.params.MaxInputTokens)
	if err != nil {
		return nil, err
	}

	report := &Report{
		ModelRepo: r.ref.Repo, Revision: r.ref.Revision, ModelArchitecture: info.Architecture, ModelNumParameters: info.Parameters,
		Quantization: string(r.scheme), RewardModel: r.reward.name, GenerationParams: r.params, Formatter: r.formatter,
		DownloadBytes: r.model.SourceBytes(), ArtifactBytes: r.model.OutputBytes(r.scheme), MemoryBytes: r.memoryBytes + r.reward.memoryBytes,
		ModelInput: input.Text, InputTokens: len(input.Tokens), Cut: input.Cut, Warnings: r.warnings,
		Private: valueOr(in.Private, r.model.Private), Unlisted: valueOr(in.Unlisted, false), Subfolder: orNil(r.ref.Subfolder), Base: r.model.Base, GGUFFile: orNil(r.ref.File),
		ModelName: orNil(text(in.ModelName)), DisplayName: orNil(text(in.DisplayName)), ModelGroup: orNil(text(in.ModelGroup)),
	}
	if reward := r.reward.checkpoint; reward != nil {
		report.DownloadBytes += reward.SourceBytes()
		report.ArtifactBytes += reward.OutputBytes(r.reward.scheme())
	}
	if r.reward.learned != nil {
		report.LearnedReward = &r.reward.learned.Slug
	} else if r.reward.checkpoint != nil {
		report.RewardReport, err = s.reportReward(ctx, r.reward, conversation)
		if err != nil {
			return nil, err
		}
	}
	report.Warnings = append(report.Warnings, s.quotaWarnings(ctx)...)
	return report, nil
}

func (s *Service) quotaWarnings(ctx context.Context) []string {
	if f := fault.As(s.checkQuota(ctx, s.db.Read, viewer.From(ctx).DeveloperID)); f != nil {
		return []string{f.Error()}
	}
	return nil
}

// EndpointReport is what an endpoint would become.
type EndpointReport struct {
	Model, DisplayName string
	Private, Unlisted  bool
	GenerationParams   record.GenerationParams
	ModelInput         string
	Warnings           []string
}

// CheckEndpoint is the dry run of CreateEndpoint. It sends nothing to the server.
func (s *Service) CheckEndpoint(ctx context.Context, in EndpointInput, c *prompt.Conversation) (*EndpointReport, error) {
	if err := viewer.Require(ctx); err != nil {
		return nil, err
	}
	return s.reportEndpoint(ctx, in.trimmed(), "", c)
}

func (s *Service) reportEndpoint(ctx context.Context, in EndpointInput, modelName string, c *prompt.Conversation) (*EndpointReport, error) {
	conversation := valueOr(c, sample)
	labels, params, err := checkEndpoint(in, modelName)
	if err := errors.Join(err, conversation.Validate(s.config.Conversation)); err != nil {
		return nil, err
	}
	messages, err := remote.Messages(ctx, conversation, params.MaxInputTokens)
	if err != nil {
		return nil, err
	}
	return &EndpointReport{
		Model: in.Model, DisplayName: cmp.Or(labels.display, labels.model), Private: valueOr(in.Private, false), Unlisted: valueOr(in.Unlisted, false),
		GenerationParams: params, ModelInput: remote.Show(messages), Warnings: s.quotaWarnings(ctx),
	}, nil
}
