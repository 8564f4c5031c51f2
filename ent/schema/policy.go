package schema

import (
	"context"

	"entgo.io/ent"

	gen "github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/apikey"
	"github.com/tiltyard/tiltyard/ent/artifact"
	"github.com/tiltyard/tiltyard/ent/deployment"
	"github.com/tiltyard/tiltyard/ent/hold"
	"github.com/tiltyard/tiltyard/ent/pipelinerun"
	"github.com/tiltyard/tiltyard/ent/predicate"
	"github.com/tiltyard/tiltyard/ent/privacy"
	"github.com/tiltyard/tiltyard/ent/replyfailure"
	"github.com/tiltyard/tiltyard/ent/runevent"
	"github.com/tiltyard/tiltyard/ent/statuschange"
	"github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/ent/submissionalias"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// rowsWhere narrows every query of everyone but admins and the server itself. A row that a viewer
// may not see is thus the same as one that does not exist. Writes need no rule: requests read
// through a read-only pool, and services authorize before they open a transaction.
func rowsWhere[Q interface{ Where(...P) Q }, P any](visible func(viewer.Viewer) P) ent.Policy {
	return privacy.Policy{Query: privacy.QueryPolicy{
		privacy.QueryRuleFunc(func(ctx context.Context, q gen.Query) error {
			if v := viewer.From(ctx); !v.IsAdmin() && !viewer.IsSystem(ctx) {
				q.(Q).Where(visible(v))
			}
			return privacy.Allow
		}),
	}}
}

// adminsOnly is for a table that no request of anyone else is meant to reach, and fails one that does.
func adminsOnly() ent.Policy {
	return privacy.Policy{Query: privacy.QueryPolicy{
		privacy.QueryRuleFunc(func(ctx context.Context, _ gen.Query) error {
			if viewer.From(ctx).IsAdmin() || viewer.IsSystem(ctx) {
				return privacy.Allow
			}
			return privacy.Deny
		}),
	}}
}

func ownSubmission(v viewer.Viewer) predicate.Submission {
	return submission.DeveloperID(v.OwnerID())
}

func teamSubmission(v viewer.Viewer) predicate.Submission {
	return submission.DeveloperIDIn(v.TeamIDs()...)
}

func visibleSubmission(v viewer.Viewer) predicate.Submission {
	if v.ShutOut {
		return submission.IDIn()
	}
	return submission.Or(submission.Private(false), teamSubmission(v))
}

// Policy shows public submissions to everyone who is not shut out, and private ones to their owner's team.
func (Submission) Policy() ent.Policy { return rowsWhere[*gen.SubmissionQuery](visibleSubmission) }

// Policy shows an alias to whoever sees its target.
func (SubmissionAlias) Policy() ent.Policy {
	return rowsWhere[*gen.SubmissionAliasQuery](func(v viewer.Viewer) predicate.SubmissionAlias {
		return submissionalias.HasSubmissionWith(visibleSubmission(v))
	})
}

// Policy shows a key to its owner.
func (APIKey) Policy() ent.Policy {
	return rowsWhere[*gen.APIKeyQuery](func(v viewer.Viewer) predicate.APIKey {
		return apikey.DeveloperID(v.OwnerID())
	})
}

// Policy shows a change to the team of the submission's owner.
func (StatusChange) Policy() ent.Policy {
	return rowsWhere[*gen.StatusChangeQuery](func(v viewer.Viewer) predicate.StatusChange {
		return statuschange.HasSubmissionWith(teamSubmission(v))
	})
}

// Policy shows a failure to the team of the submission's owner.
func (ReplyFailure) Policy() ent.Policy {
	return rowsWhere[*gen.ReplyFailureQuery](func(v viewer.Viewer) predicate.ReplyFailure {
		return replyfailure.And(
			replyfailure.HasSubmissionWith(teamSubmission(v)),
			replyfailure.Or(replyfailure.HiddenUntilIsNil(), replyfailure.HiddenUntilLT(now())),
		)
	})
}

// Policy shows a run to its owner's team.
func (PipelineRun) Policy() ent.Policy {
	return rowsWhere[*gen.PipelineRunQuery](func(v viewer.Viewer) predicate.PipelineRun {
		return pipelinerun.DeveloperIDIn(v.TeamIDs()...)
	})
}

// Policy shows an event to whoever sees its run.
func (RunEvent) Policy() ent.Policy {
	return rowsWhere[*gen.RunEventQuery](func(v viewer.Viewer) predicate.RunEvent {
		return runevent.HasRunWith(pipelinerun.DeveloperIDIn(v.TeamIDs()...))
	})
}

// Policy shows a hold to the team of the holder's owner.
func (Hold) Policy() ent.Policy {
	return rowsWhere[*gen.HoldQuery](func(v viewer.Viewer) predicate.Hold {
		return hold.HasSubmissionWith(teamSubmission(v))
	})
}

// Policy shows an artifact to those who see a hold on it.
func (Artifact) Policy() ent.Policy {
	return rowsWhere[*gen.ArtifactQuery](func(v viewer.Viewer) predicate.Artifact {
		return artifact.HasHoldsWith(hold.HasSubmissionWith(teamSubmission(v)))
	})
}

// Policy shows deployments to admins alone.
func (Deployment) Policy() ent.Policy {
	return rowsWhere[*gen.DeploymentQuery](func(viewer.Viewer) predicate.Deployment { return deployment.IDIn() })
}
