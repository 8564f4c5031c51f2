package main

import (
	"context"

	"github.com/tiltyard/tiltyard/internal/client"
)

type blendCmd struct {
	Members   []string `arg:"" help:"The slugs of 2 to 16 submissions."`
	ModelName string   `aliases:"name" placeholder:"NAME" help:"Your name for it."`
	Private   bool     `help:"Hide it from others and from public battles."`
	Unlisted  bool     `help:"Keep it out of the pool and off the leaderboard."`
	Watch     `embed:""`
}

func (c *blendCmd) Run(ctx context.Context) error {
	response, err := client.Blend(ctx, c.api, client.BlendCreateInput{Members: c.Members, ModelName: optional(c.ModelName), Private: optional(c.Private), Unlisted: optional(c.Unlisted)})
	if err != nil {
		return err
	}
	return c.watch(ctx, response.BlendCreate)
}
