package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model/convert"
	"github.com/tiltyard/tiltyard/internal/model/hub"
	"github.com/tiltyard/tiltyard/internal/preference"
	"github.com/tiltyard/tiltyard/internal/preference/standalone"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/serving/local"
	"github.com/tiltyard/tiltyard/internal/settings"
	"github.com/tiltyard/tiltyard/internal/terminal"
)

// progressEvery is the least time between two lines on one stage.
const progressEvery = 10 * time.Second

type rewardCmd struct {
	Train rewardTrainCmd `cmd:"" help:"Learn a reward, with -o here or with --name on a server, and measure it on pairs that it has not seen."`
	Test  rewardTestCmd  `cmd:"" help:"Measure a learned reward on a file of pairs."`

	List     rewardListCmd     `cmd:"" help:"List your rewards on a server, the newest first."`
	Show     rewardShowCmd     `cmd:"" help:"Print a reward's accuracy beside its baselines, or fetch its file."`
	Schedule rewardScheduleCmd `cmd:"" help:"Have a reward trained again at intervals. For admins."`
	Delete   rewardDeleteCmd   `cmd:"" help:"Delete a version that no submission ranks with."`
}

// BackboneFlags say where a reward's backbone comes from and how it runs.
type BackboneFlags struct {
	ModelsDir string `env:"TILTYARD_MODELS_DIR" type:"existingdir" placeholder:"FOLDER" help:"A folder of models, named owner/name, that is looked in before the Hub."`
	Cache     string `placeholder:"FOLDER" help:"Where backbones and the states of replies are kept. The default is tiltyard/rewards in your cache folder."`
	Threads   uint   `placeholder:"N" help:"Threads of the backbone. The default is one for each processor."`
}

// check refuses more threads than processors: an engine's threads spin, and would bring the machine to a halt.
func (f BackboneFlags) check() error {
	if f.Threads > uint(runtime.NumCPU()) {
		return fault.New(fault.OutOfRange, "--threads is %d.", f.Threads).WithHint("Use at most %d, this machine's processors.", runtime.NumCPU())
	}
	return nil
}

// open returns a backbone for the caller to close. otherwise says how to do without it.
func (f BackboneFlags) open(ctx context.Context, wanted preference.Backbone, otherwise string) (*standalone.Backbone, error) {
	hubConfig, err := hub.ConfigFromEnv(os.Getenv)
	if err != nil {
		return nil, err
	}
	hubConfig.ModelsDir = f.ModelsDir
	models, err := hub.New(hubConfig)
	if err != nil {
		return nil, err
	}
	defer models.Close()
	if f.Cache == "" {
		home, err := os.UserCacheDir()
		if err != nil {
			return nil, fault.New(fault.InvalidInput, "There is no cache folder: %v.", err).WithHint("Name one with --cache.")
		}
		f.Cache = filepath.Join(home, "tiltyard", "rewards")
	}

	ctx = hub.WithWaiting(ctx, func(reason string, _ time.Duration) { tell(reason) })
	backbone, err := standalone.Open(ctx, standalone.Config{
		Hub: models, Token: os.Getenv("HF_TOKEN"), Dir: f.Cache, Engine: local.Config{Threads: int(f.Threads)}, Say: tell,
		Converting: func(total int64) (func(convert.Progress), func()) {
			show, stop := byteBar(os.Stderr, "Fetching", total)
			return func(p convert.Progress) { show(p.SourceBytes) }, stop
		},
	}, wanted)
	if err != nil {
		return nil, withCure(err, wanted, otherwise)
	}
	return backbone, nil
}

// withCure replaces the Hub's hints, which are written for those who submit to a server.
func withCure(err error, b preference.Backbone, otherwise string) error {
	return fault.Map(err, func(f *fault.Error) *fault.Error {
		switch f.Code {
		case fault.HubUnavailable, fault.RateLimited, fault.Forbidden, fault.Unauthenticated, fault.RepoNotFound, fault.RepoGated, fault.RevisionNotFound:
			cured := f.At("").WithHint("Check the network, HF_ENDPOINT and HF_TOKEN, or put the model in FOLDER/%s and pass --models-dir FOLDER. %s", b.Repo, otherwise)
			cured.Message = "The backbone cannot be fetched. " + f.Message
			return cured
		default:
			return f
		}
	})
}

// scorer returns the function that scores with a reward, and the one that ends its backbone.
func (f BackboneFlags) scorer(ctx context.Context, reward *preference.Reward) (score preference.ScoreFunc, closeBackbone func(), err error) {
	var states preference.StateFunc
	closeBackbone = func() {}
	if reward.Backbone != nil {
		backbone, err := f.open(ctx, *reward.Backbone, fmt.Sprintf("The reward needs the revision that it was trained on, %.12s.", reward.Backbone.Revision))
		if err != nil {
			return nil, nil, err
		}
		states, closeBackbone = backbone.States, backbone.Close
	}
	return func(ctx context.Context, c prompt.Conversation, replies []string) ([]float64, error) {
		return reward.Score(ctx, states, c, replies)
	}, closeBackbone, nil
}

// readWith reads the file at path, or standard input for "-", and names it in any error.
func readWith[T any](path string, read func(io.Reader) (T, error)) (value T, err error) {
	file := os.Stdin
	if path != "-" {
		file, err = os.Open(path)
	}
	if err == nil {
		defer file.Close()
		value, err = read(file)
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return value, fault.New(fault.FileNotFound, "%s cannot be read: %v.", settings.DisplayName(path), cause.Err)
	}
	if err != nil {
		return value, fmt.Errorf("%s: %w", settings.DisplayName(path), err)
	}
	return value, nil
}

func readPairs(path string) ([]preference.Pair, error) {
	file, err := readWith(path, preference.ReadPairs)
	for _, warning := range file.Warnings {
		tell("warning: " + warning)
	}
	return file.Pairs, err
}

func tell(text string) { fmt.Fprintln(os.Stderr, terminal.Line(text)) }

var stageLines = map[preference.Stage]string{
	preference.Reading:   "Read %s of %s pairs",
	preference.Comparing: "Scored %s of %s pairs with the baseline",
	preference.Fitting:   "Made %s of %s fits",
}

// progressLines returns a function that writes a line now and then, so that quick work shows none.
func progressLines(w io.Writer, now func() time.Time) func(preference.Progress) {
	// Each line's estimate rests on the pace since the line before, since what is cached goes by at once.
	last, lastTime := preference.Progress{}, now()
	return func(p preference.Progress) {
		if p.Stage != last.Stage {
			last, lastTime = p, now()
		}
		elapsed := now().Sub(lastTime)
		if elapsed < progressEvery || p.Done == last.Done {
			return
		}
		left := elapsed * time.Duration(p.Total-p.Done) / time.Duration(p.Done-last.Done)
		fmt.Fprintf(w, stageLines[p.Stage]+", about %s to go.\n", humanize.Comma(int64(p.Done)), humanize.Comma(int64(p.Total)), left.Round(time.Second))
		last, lastTime = p, now()
	}
}

// printAccuracies prints a reward's accuracy above its baselines', and then the notes.
func printAccuracies(accuracy preference.Accuracy, baselines []preference.Baseline, notes []string) error {
	table := terminal.NewTable(os.Stdout, "RANKED BY", "ACCURACY (95% INTERVAL)")
	table.Row("this reward", preference.Percent(accuracy))
	for _, baseline := range baselines {
		table.Row(baseline.Name, preference.Percent(baseline.Accuracy))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	for _, note := range notes {
		fmt.Println(terminal.Line(note))
	}
	return nil
}
