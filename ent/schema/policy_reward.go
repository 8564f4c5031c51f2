package schema

import (
	"entgo.io/ent"

	gen "github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/backbonestate"
	"github.com/tiltyard/tiltyard/ent/learnedreward"
	"github.com/tiltyard/tiltyard/ent/predicate"
	"github.com/tiltyard/tiltyard/ent/uploadedpair"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// Policy shows a reward to its owner.
func (LearnedReward) Policy() ent.Policy {
	return rowsWhere[*gen.LearnedRewardQuery](func(v viewer.Viewer) predicate.LearnedReward { return learnedreward.DeveloperID(v.OwnerID()) })
}

// Policy leaves the pairs to the training.
func (UploadedPair) Policy() ent.Policy {
	return rowsWhere[*gen.UploadedPairQuery](func(viewer.Viewer) predicate.UploadedPair { return uploadedpair.IDIn() })
}

// Policy leaves the states to the training.
func (BackboneState) Policy() ent.Policy {
	return rowsWhere[*gen.BackboneStateQuery](func(viewer.Viewer) predicate.BackboneState { return backbonestate.IDIn() })
}
