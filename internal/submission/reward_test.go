package submission_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/ent/record"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/store/storetest"
	"github.com/tiltyard/tiltyard/internal/submission/submissiontest"
)

func TestARewardThatWasStoredWithoutALabelKeepsItsMeaning(t *testing.T) {
	t.Parallel()
	s := submissiontest.New(t, storetest.Open(t))
	s.Fleet.Hub.Add("acme/guard", string(modeltest.Write(t, modeltest.MultiLabel("toxic", "identity_hate"))))
	in := submissiontest.Input()
	in.RewardRepo = new("acme/guard")
	started, err := s.Create(s.Owner, in)
	require.NoError(t, err)
	older, transcript := &record.Reward{Ref: started.Submission.RewardSource.Ref}, prompt.Transcript()
	require.NoError(t, s.DB.Write(s.Owner, func(ctx context.Context, tx *store.Tx) error {
		return tx.Submission.Update().SetRewardSource(older).SetRewardFormatter(&transcript).SetStatus(entsub.StatusINACTIVE).Exec(ctx)
	}))

	again, err := s.Redeploy(s.Owner, started.Submission.Slug, nil)
	require.NoError(t, err)
	assert.Equal(t, older, again.Submission.RewardSource)
	assert.Equal(t, transcript, *again.Submission.RewardFormatter)
	assert.Regexp(t, `score high on "identity_hate", which is probably the opposite`, again.Submission.Warnings)
}
