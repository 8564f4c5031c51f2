package jobs

import (
	"context"
	"errors"
	"fmt"

	"github.com/dustin/go-humanize/english"

	"github.com/tiltyard/tiltyard/ent/record"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/fleet"
	"github.com/tiltyard/tiltyard/internal/store"
)

var template = step{
	stages:  []record.StageName{record.StageTemplate},
	prepare: skipForEndpoint,
	do: func(ctx context.Context, j *job) (result, error) {
		for _, warning := range j.sub.Warnings {
			j.say(ctx, "Warning: %s", warning)
		}
		artifacts, err := j.Fleet.Held(ctx, j.sub.ID, fleet.Serving())
		if err != nil {
			return result{}, err
		}
		manifests := make([]string, len(artifacts))
		for i, a := range artifacts {
			manifests[i], err = j.Fleet.Render(ctx, a)
			if err != nil {
				return result{}, err
			}
			j.say(ctx, "The service of %s:\n%s", a.Repo, manifests[i])
		}
		return result{says(fmt.Sprintf("Rendered %s.", count(len(artifacts), "service"))), func(ctx context.Context, tx *store.Tx) (err error) {
			for i, a := range artifacts {
				err = errors.Join(err, fleet.SaveDeployment(ctx, tx, a, manifests[i]))
			}
			return err
		}}, nil
	},
}

func skipForEndpoint(_ context.Context, j *job) (string, error) {
	if j.sub.Kind == entsub.KindENDPOINT {
		return "An endpoint runs elsewhere.", nil
	}
	return "", nil
}

func count(n int, thing string) string { return english.Plural(n, thing, "") }
