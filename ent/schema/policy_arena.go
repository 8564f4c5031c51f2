package schema

import (
	"entgo.io/ent"

	gen "github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/abtest"
	"github.com/tiltyard/tiltyard/ent/battle"
	"github.com/tiltyard/tiltyard/ent/battleimport"
	"github.com/tiltyard/tiltyard/ent/battletext"
	"github.com/tiltyard/tiltyard/ent/comparison"
	"github.com/tiltyard/tiltyard/ent/comparisonmatch"
	"github.com/tiltyard/tiltyard/ent/comparisonprompt"
	"github.com/tiltyard/tiltyard/ent/comparisonreply"
	"github.com/tiltyard/tiltyard/ent/experimentarm"
	"github.com/tiltyard/tiltyard/ent/predicate"
	"github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/ent/voter"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// Pair counts, the ledger and ratings have no policy: only public submissions get any.

func ownVoter(v viewer.Viewer) predicate.Voter {
	switch {
	case v.Voter != "":
		return voter.And(voter.DeveloperID(v.DeveloperID), voter.Name(v.Voter))
	case v.DeveloperID != "":
		return voter.DeveloperID(v.DeveloperID)
	}
	return voter.IDIn()
}

// Policy shows a voter to the account that named them.
func (Voter) Policy() ent.Policy { return rowsWhere[*gen.VoterQuery](ownVoter) }

// Policy shows a battle to whoever opened it until they are erased, and after the vote a shareable one to the owners of its seats.
func (Battle) Policy() ent.Policy {
	return rowsWhere[*gen.BattleQuery](func(v viewer.Viewer) predicate.Battle {
		return battle.Or(battle.HasVoterWith(ownVoter(v), voter.ErasedAtIsNil()), battle.And(
			battle.StatusEQ(battle.StatusVOTED), battle.Shareable(true),
			battle.Or(battle.HasAWith(ownSubmission(v)), battle.HasBWith(ownSubmission(v))),
		))
	})
}

// Policy leaves text to the arena, which reads it for those who may see its battle.
func (BattleText) Policy() ent.Policy {
	return rowsWhere[*gen.BattleTextQuery](func(viewer.Viewer) predicate.BattleText { return battletext.IDIn() })
}

// Policy shows imports to admins alone.
func (BattleImport) Policy() ent.Policy {
	return rowsWhere[*gen.BattleImportQuery](func(viewer.Viewer) predicate.BattleImport { return battleimport.IDIn() })
}

func visibleExperiment(v viewer.Viewer) predicate.ABTest {
	takesPart := abtest.Or(
		abtest.HasAWith(ownSubmission(v)), abtest.HasBWith(ownSubmission(v)), abtest.HasArmsWith(experimentarm.HasSubmissionWith(ownSubmission(v))),
	)
	unseen := submission.Not(visibleSubmission(v))
	made := abtest.And(
		abtest.DeveloperID(v.OwnerID()), abtest.Not(abtest.HasAWith(unseen)), abtest.Not(abtest.HasArmsWith(experimentarm.HasSubmissionWith(unseen))),
	)
	return abtest.Or(made, abtest.And(abtest.ComparisonIDIsNil(), takesPart))
}

// Policy shows an experiment to whoever made it while they see its submissions, and one that voters decide also to their owners.
func (ABTest) Policy() ent.Policy { return rowsWhere[*gen.ABTestQuery](visibleExperiment) }

// Policy shows an arm with its experiment.
func (ExperimentArm) Policy() ent.Policy {
	return rowsWhere[*gen.ExperimentArmQuery](func(v viewer.Viewer) predicate.ExperimentArm {
		return experimentarm.HasExperimentWith(visibleExperiment(v))
	})
}

// ownComparison leaves out one with a submission that has gone out of sight, by a transfer or a change of team.
func ownComparison(v viewer.Viewer) predicate.Comparison {
	return comparison.And(comparison.DeveloperID(v.OwnerID()), comparison.Not(comparison.HasSubmissionsWith(submission.Not(visibleSubmission(v)))))
}

// Policy shows a comparison to its owner.
func (Comparison) Policy() ent.Policy { return rowsWhere[*gen.ComparisonQuery](ownComparison) }

// Policy shows a conversation to the comparison's owner.
func (ComparisonPrompt) Policy() ent.Policy {
	return rowsWhere[*gen.ComparisonPromptQuery](func(v viewer.Viewer) predicate.ComparisonPrompt {
		return comparisonprompt.HasComparisonWith(ownComparison(v))
	})
}

// Policy shows a reply to the comparison's owner.
func (ComparisonReply) Policy() ent.Policy {
	return rowsWhere[*gen.ComparisonReplyQuery](func(v viewer.Viewer) predicate.ComparisonReply {
		return comparisonreply.HasComparisonWith(ownComparison(v))
	})
}

// Policy shows a match to the comparison's owner.
func (ComparisonMatch) Policy() ent.Policy {
	return rowsWhere[*gen.ComparisonMatchQuery](func(v viewer.Viewer) predicate.ComparisonMatch {
		return comparisonmatch.HasComparisonWith(ownComparison(v))
	})
}
