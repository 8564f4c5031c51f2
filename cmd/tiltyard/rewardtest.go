package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/tiltyard/tiltyard/internal/preference"
)

type rewardTestCmd struct {
	Reward string `arg:"" name:"file" help:"The file that reward train wrote."`
	Pairs  string `arg:"" help:"Pairs that it was not trained on, in a form that reward train reads. - reads standard input."`
	BackboneFlags
	JSONFlag
}

// rewardTestReport is what the command prints. Low and High bound the accuracy.
type rewardTestReport struct {
	Accuracy      float64               `json:"accuracy"`
	Low           float64               `json:"low"`
	High          float64               `json:"high"`
	Pairs         int                   `json:"pairs"`
	Conversations int                   `json:"conversations"`
	Baselines     []preference.Baseline `json:"baselines"`
	Notes         []string              `json:"notes,omitempty"`
}

func (c *rewardTestCmd) Run(ctx context.Context) error {
	if err := c.check(); err != nil {
		return err
	}
	reward, err := readWith(c.Reward, preference.Load)
	if err != nil {
		return err
	}
	pairs, err := readPairs(c.Pairs)
	if err != nil {
		return err
	}
	score, closeBackbone, err := c.scorer(ctx, reward)
	if err != nil {
		return err
	}
	defer closeBackbone()
	r, err := preference.Test(ctx, score, pairs, progressLines(os.Stderr, time.Now))
	if err != nil {
		return err
	}
	return c.print(rewardTestReport{r.Accuracy.Value, r.Accuracy.Low, r.Accuracy.High, r.Pairs, r.Conversations, r.Baselines, r.Notes}, func() error {
		fmt.Printf("Tested on %s from %s.\n", english.Plural(r.Pairs, "pair", ""), english.Plural(r.Conversations, "conversation", ""))
		return printAccuracies(r.Accuracy, r.Baselines, r.Notes)
	})
}
