package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/tiltyard/tiltyard/internal/client"
	"github.com/tiltyard/tiltyard/internal/doctor"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model/tiny"
	"github.com/tiltyard/tiltyard/internal/terminal"
)

// A seat is filled by the first of its repos that the Hub serves, or else by a generated checkpoint.
type seat struct {
	repos    []string
	tinyRepo string
	generate func(tiny.Shape, uint64) *tiny.Checkpoint
}

var seats = []seat{
	{[]string{"HuggingFaceTB/SmolLM2-135M-Instruct", "openai-community/gpt2"}, "demo/tiny-llama", tiny.Llama},
	{[]string{"HuggingFaceTB/SmolLM2-360M-Instruct", "distilbert/distilgpt2"}, "demo/tiny-gpt2", tiny.GPT2},
}

// Models this small keep to the point better below the default temperature.
var sampling = client.GenerationParamsInput{Temperature: new(0.7)}

var (
	hubAway    = []client.ErrorCode{client.ErrorCodeHubUnavailable, client.ErrorCodeRateLimited}
	hubRefuses = []client.ErrorCode{client.ErrorCodeRepoNotFound, client.ErrorCodeRepoGated, client.ErrorCodeForbidden, client.ErrorCodeFileNotFound}
)

// fillPool deploys a model for each seat.
func (d *Demo) fillPool(ctx context.Context) error {
	var slugs []string
	for i, s := range seats {
		d.heading("Model %d of %d", i+1, len(seats))
		slug, err := d.fill(ctx, s)
		if err != nil {
			return err
		}
		slugs = append(slugs, slug)
	}
	d.first = slugs[0]
	return d.retireOthers(ctx, slugs)
}

func (d *Demo) fill(ctx context.Context, s seat) (string, error) {
	for i := 0; i < len(s.repos) && !d.Tiny; i++ {
		slug, err := d.deploy(ctx, s.repos[i], true)
		switch {
		case errors.Is(err, errNotAsked):
		case client.Refused(err, hubAway...):
			d.hubAway = true
			d.say("The Hub cannot be reached for %s.", s.repos[i])
		case client.Refused(err, hubRefuses...):
			d.say("The Hub refuses %s, so the demo takes %s.", s.repos[i], append(s.repos[i+1:len(s.repos):len(s.repos)], s.tinyRepo)[0])
		default:
			return slug, err
		}
	}
	d.say("%s is a tiny checkpoint, generated here. It is untrained, so it answers with random words.", s.tinyRepo)
	if err := s.generate(tiny.Shape{}, 1).Save(filepath.Join(d.ModelsDir, s.tinyRepo)); err != nil {
		return "", err
	}
	return d.deploy(ctx, s.tinyRepo, false)
}

var errNotAsked = errors.New("the Hub is known to be away")

// deploy makes use of what an earlier showing has left, which needs no Hub if it is still deployed.
func (d *Demo) deploy(ctx context.Context, repo string, onHub bool) (string, error) {
	earlier, err := d.find(ctx, repo)
	if err != nil {
		return "", err
	}
	if earlier != nil && inPool(earlier.Status) {
		d.say("%s is still deployed from an earlier run, as %s.", repo, earlier.Slug)
		return earlier.Slug, nil
	}
	if onHub {
		if err := d.tryHub(ctx, repo); err != nil {
			return "", err
		}
	}
	slug, err := d.begin(ctx, repo, earlier)
	if err != nil {
		return "", err
	}
	run, err := d.API.FindRun(ctx, slug, client.RunKindDeploy)
	if err != nil {
		return "", err
	}
	if err := d.follow(ctx, run.Id, d.Out); err != nil {
		return "", err
	}
	d.say("%s is deployed.", slug)
	return slug, nil
}

// follow returns once a run has ended, with its failure.
func (d *Demo) follow(ctx context.Context, runID string, progress io.Writer) error {
	view := terminal.NewRunView(progress)
	run, err := d.API.Follow(ctx, runID, nil, view)
	view.Close()
	if err != nil {
		return err
	}
	return run.Failure()
}

// begin sees to it that the repo has a deploy under way.
func (d *Demo) begin(ctx context.Context, repo string, earlier *client.Summary) (slug string, err error) {
	switch {
	case earlier == nil:
		d.say("Submitting %s.", repo)
		response, err := client.Submit(ctx, d.API, client.SubmissionInput{ModelRepo: repo, GenerationParams: &sampling})
		if err != nil {
			return "", err
		}
		return response.SubmissionCreate.Submission.Slug, nil
	case earlier.Status == client.SubmissionStatusPending:
		d.say("Going on with %s, which an earlier run began.", repo)
	default:
		d.say("Deploying %s again.", repo)
		_, err = client.Redeploy(ctx, d.API, earlier.Slug, nil)
	}
	return earlier.Slug, err
}

// tryHub spares the viewer the minutes in which a run would wait for the Hub to come back.
func (d *Demo) tryHub(ctx context.Context, repo string) error {
	if d.hubAway {
		return errNotAsked
	}
	err := doctor.TryHub(ctx, repo)
	if f := fault.As(err); f != nil {
		return client.Refusal{{Code: client.ErrorCode(f.Code), Message: f.Error()}}
	}
	return err
}

func inPool(status client.SubmissionStatus) bool {
	return status == client.SubmissionStatusDeployed || status == client.SubmissionStatusProtected
}

// find returns the first submission of a repo, or nil.
func (d *Demo) find(ctx context.Context, repo string) (*client.Summary, error) {
	page, err := client.ListSubmissions(ctx, d.API, nil, nil, &client.SubmissionWhereInput{ModelRepoEqualFold: &repo})
	if err != nil || len(page.Submissions.Edges) == 0 {
		return nil, err
	}
	return &page.Submissions.Edges[len(page.Submissions.Edges)-1].Node, nil
}

// retireOthers keeps the stand-ins of an earlier showing out of this one's battle.
func (d *Demo) retireOthers(ctx context.Context, chosen []string) error {
	for _, s := range seats {
		for _, repo := range append([]string{s.tinyRepo}, s.repos...) {
			earlier, err := d.find(ctx, repo)
			if err != nil {
				return err
			}
			if earlier == nil || earlier.Status != client.SubmissionStatusDeployed || slices.Contains(chosen, earlier.Slug) {
				continue
			}
			// One that an alias or a blend has come to need stays.
			if _, err := client.Deactivate(ctx, d.API, earlier.Slug); err == nil {
				d.say("%s, of an earlier run, is deactivated.", earlier.Slug)
			} else if !client.Refused(err, client.ErrorCodeInvalidState) {
				return fmt.Errorf("deactivating %s: %w", earlier.Slug, err)
			}
		}
	}
	return nil
}
