package main

import (
	"context"

	"github.com/tiltyard/tiltyard/internal/client"
)

type blendCmd struct {
	Members   []string `arg:"" help:"The slugs of 2 to 16 submissions."`
	ModelName string   `aliases:"name" placeholder:"NAME" help:"Your name for it."`
	Private   bool     `help:"Hide it from others and from public battles."`
	Watch     `embed:""`
}

func (c *blendCmd) Run(ctx context.Context) error {
	response, err := client.Blend(ctx, c.api, client.BlendCreateInput{Members: c.Members, ModelName: optional(c.ModelName), Private: optional(c.Private)})
	if err != nil {
		return err
	}
	return c.watch(ctx, response.BlendCreate)
}
