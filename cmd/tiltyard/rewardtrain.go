package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/preference"
	"github.com/tiltyard/tiltyard/internal/terminal"
)

const noBackbone = "none"

type rewardTrainCmd struct {
	Pairs    string `arg:"" optional:"" help:"Pairs in TRL's plain or conversational form, as JSON or JSON Lines. - reads standard input."`
	Output   string `short:"o" xor:"where" placeholder:"FILE" help:"Train here, without a server, and write the reward to this file."`
	Name     string `xor:"where" placeholder:"NAME" help:"Train on the server, with the pairs that you may read there too, as the next version of this name."`
	Backbone string `placeholder:"REPO" help:"The language model whose states the reward reads, or none for style only. The default is SmolLM2-135M-Instruct."`
	Layers   int    `placeholder:"N" help:"How many of the backbone's layers to run. The default is three fifths of them."`
	Baseline string `placeholder:"REWARD" help:"The present reward, to measure on the same pairs: a file, or on a server the slug of a reward or a submission."`
	BackboneFlags
	ServerPairFlags
	JSONFlag
	Remote `embed:""`
}

// Run writes the file only if a reward was learned, and fails otherwise.
func (c *rewardTrainCmd) Run(ctx context.Context) error {
	if c.Name != "" {
		return c.trainOnServer(ctx)
	}
	if c.Pairs == "" || c.Output == "" {
		return fault.New(fault.InvalidInput, "Give a file of pairs and -o FILE to train here, or --name NAME to train on a server.")
	}
	if c.given() {
		return fault.New(fault.InvalidInput, "--signals, --file-only, --submission, --since and --no-wait are for a training on a server.").WithHint("Give --name in place of -o.")
	}
	if err := errors.Join(c.checkOutput(), c.check()); err != nil {
		return err
	}
	if c.Layers != 0 && strings.EqualFold(c.Backbone, noBackbone) {
		return fault.New(fault.InvalidInput, "--layers needs a backbone.")
	}
	pairs, err := readPairs(c.Pairs)
	if err != nil {
		return err
	}
	var result preference.Result
	// Training inside the write finds a path that cannot be written before the work, not after it.
	err = writeWhole(c.Output, func(w io.Writer) (err error) {
		result, err = c.train(ctx, pairs)
		if err != nil {
			return err
		}
		if result.Reward == nil {
			return fault.New(fault.InvalidInput, "%s Nothing was written.", result.Report.Summary())
		}
		return result.Reward.Save(w)
	})
	if errors.Is(err, context.Canceled) {
		return fault.New(fault.Canceled, "Interrupted: nothing was written. Running it again reads only what is left.").WithCause(err)
	}
	// A report that gave no reward is printed too.
	if err != nil && (result.Reward != nil || result.Report.Outcome == "") {
		return err
	}
	return errors.Join(c.print(result.Report, func() error { return c.printText(result) }), err)
}

func (c *rewardTrainCmd) checkOutput() error {
	output, err := os.Stat(c.Output)
	if c.Output == "-" || err == nil && !output.Mode().IsRegular() {
		return fault.New(fault.InvalidInput, "%s is not a plain file.", c.Output).WithHint("Give -o the name of a file, such as reward.json.")
	}
	if input, _ := os.Stat(c.Pairs); os.SameFile(input, output) {
		return fault.New(fault.InvalidInput, "The reward would replace its own pairs, %s.", c.Pairs).WithHint("Give -o another name.")
	}
	return nil
}

func (c *rewardTrainCmd) train(ctx context.Context, pairs []preference.Pair) (preference.Result, error) {
	options := preference.Options{Progress: progressLines(os.Stderr, time.Now)}
	if !preference.Enough(pairs) {
		return preference.Train(ctx, pairs, options)
	}
	if c.Baseline != "" {
		present, err := readWith(c.Baseline, preference.Load)
		if err != nil {
			return preference.Result{}, err
		}
		score, closeBackbone, err := c.scorer(ctx, present)
		if err != nil {
			return preference.Result{}, err
		}
		defer closeBackbone()
		options.Present = score
	}
	if !strings.EqualFold(c.Backbone, noBackbone) {
		wanted := preference.DefaultBackbone()
		wanted.Repo, wanted.Layers = cmp.Or(c.Backbone, wanted.Repo), c.Layers
		backbone, err := c.open(ctx, wanted, "To learn from style alone, which needs no model, pass --backbone none.")
		if err != nil {
			return preference.Result{}, err
		}
		defer backbone.Close()
		tell(fmt.Sprintf("Reading %s pairs with %s.", humanize.Comma(int64(len(pairs))), backbone.Backbone))
		options.Backbone, options.States = &backbone.Backbone, backbone.States
	}
	return preference.Train(ctx, pairs, options)
}

func (c *rewardTrainCmd) printText(result preference.Result) error {
	report := result.Report
	if report.Outcome == preference.TooFewPairs {
		for _, note := range report.Notes {
			fmt.Println(note)
		}
		return nil
	}
	if err := printAccuracies(report.Accuracy, report.Baselines, report.Notes); err != nil || result.Reward == nil {
		return err
	}
	reads := "style only"
	if b := result.Reward.Backbone; b != nil {
		reads = "style and " + b.String()
	}
	fmt.Println(report.Summary())
	fmt.Println(terminal.Line(fmt.Sprintf("Wrote %s, which reads %s.", c.Output, reads)))
	return nil
}
