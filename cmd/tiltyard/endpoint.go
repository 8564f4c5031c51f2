package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"

	"github.com/tiltyard/tiltyard/internal/client"
)

type endpointCmd struct {
	Add    endpointAddCmd    `cmd:"" help:"Enter a hosted model, and watch it deploy."`
	Update endpointUpdateCmd `cmd:"" help:"Replace an endpoint's key or address. It keeps its rating."`
}

// endpointAddCmd has the API's names as json tags.
type endpointAddCmd struct {
	Name    string `arg:"" json:"name" help:"The name that its slug is made from."`
	BaseURL string `arg:"" name:"base-url" json:"url" help:"The OpenAI-compatible server, ending in /v1."`
	Model   string `arg:"" json:"model" help:"The server's name for the model."`

	Key            *string `placeholder:"KEY" env:"TILTYARD_ENDPOINT_KEY" json:"apiKey,omitempty" help:"That server's key. It is kept encrypted."`
	Private        *bool   `json:"private,omitempty" help:"Hide it from others and from public battles."`
	Unlisted       *bool   `json:"unlisted,omitempty" help:"Keep it out of the pool and off the leaderboard."`
	DisplayName    *string `placeholder:"NAME" json:"displayName,omitempty" help:"The name to show."`
	ModelGroup     *string `placeholder:"NAME" json:"modelGroup,omitempty" help:"Groups the variants of one model."`
	IdempotencyKey *string `placeholder:"TEXT" json:"idempotencyKey,omitempty" help:"Makes it harmless to run the same command again."`

	Sampling    samplingFlags `embed:"" group:"Sampling" json:"generationParams,omitzero"`
	DryRunFlags `embed:"" json:"-"`
	Watch       `embed:"" json:"-"`
}

func (c *endpointAddCmd) Run(ctx context.Context) error {
	if err := c.checkDryRunFlags(); err != nil {
		return err
	}
	given, err := json.Marshal(c)
	if err != nil {
		return fmt.Errorf("encode the flags: %w", err)
	}
	var input client.EndpointCreateInput
	if err := json.Unmarshal(given, &input); err != nil {
		return fmt.Errorf("read the flags: %w", err)
	}
	if c.DryRun {
		return c.dryRun(&c.Watch, func(conversation *client.ConversationInput) (client.Checked, error) {
			response, err := client.CheckEndpoint(ctx, c.api, input, conversation)
			return response.EndpointCheck, err
		})
	}
	response, err := client.CreateEndpoint(ctx, c.api, input)
	if err != nil {
		return err
	}
	return c.watch(ctx, response.EndpointCreate)
}

type endpointUpdateCmd struct {
	Slug    string  `arg:"" help:"The endpoint."`
	BaseURL *string `name:"base-url" placeholder:"URL" help:"Its new address, ending in /v1."`
	Key     *string `placeholder:"KEY" help:"Its new key, or \"\" for none. Without --base-url, it may be in TILTYARD_ENDPOINT_KEY."`
	Watch   `embed:""`
}

func (c *endpointUpdateCmd) Run(ctx context.Context) error {
	// A key that was left in the shell may be another provider's, so a new address never gets it unasked.
	if c.Key == nil && c.BaseURL == nil {
		c.Key = optional(os.Getenv("TILTYARD_ENDPOINT_KEY"))
	}
	response, err := client.UpdateEndpoint(ctx, c.api, client.EndpointUpdateInput{Submission: c.Slug, Url: c.BaseURL, ApiKey: c.Key})
	if err != nil {
		return err
	}
	return c.watch(ctx, response.EndpointUpdate)
}
