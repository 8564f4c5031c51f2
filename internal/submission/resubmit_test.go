package submission

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/model/hub"
)

func TestALaterCheckpointKeepsTheBaseThatWasGiven(t *testing.T) {
	origin := &ent.Submission{Request: record.Request{ModelRepo: "upload:ann/checkpoint-500", BaseRepo: new("a/base")}}
	assert.Equal(t, new("a/base"), inherited(origin, record.Request{ModelRepo: "upload:ann/checkpoint-1000"}).BaseRepo)
	assert.Nil(t, inherited(origin, record.Request{ModelRepo: "b/adapter"}).BaseRepo)

	named := &ent.Submission{Request: record.Request{ModelRepo: "upload:ann/a"}, Base: &hub.Ref{Repo: "a/base", Revision: "c0ffee"}}
	named.Request = inherited(named, record.Request{})
	assert.Equal(t, new("c0ffee"), named.Request.BaseRevision)
	other := inherited(named, record.Request{ModelRepo: "upload:ann/b"})
	assert.Equal(t, []*string{nil, nil}, []*string{other.BaseRepo, other.BaseRevision})
	named.Request.BaseRevision = new("v1")
	assert.Equal(t, new("v1"), inherited(named, record.Request{ModelRepo: "upload:ann/b"}).BaseRevision)
}

func TestAResubmitKeepsWhatItDoesNotChange(t *testing.T) {
	const asked = `{"modelRepo": "https://huggingface.co/a/b/tree/dev", "rewardRepo": "a/reward",
		"generationParams": {"topK": 5, "stoppingWords": ["x", "y"]}, "formatter": {"preset": "VICUNA", "botTemplate": "{message}"}}`
	const pinned = `"modelRepo": "a/b", "revision": "c0ffee", "rewardRepo": "a/reward", "rewardRevision": "beef"`
	const params, templates = `"generationParams": {"topK": 5, "stoppingWords": ["x", "y"]}`, `"formatter": {"preset": "VICUNA", "botTemplate": "{message}"}`

	for changes, want := range map[string]string{
		`{}`: `{` + pinned + `,` + params + `,` + templates + `}`,
		`{"generationParams": {"temperature": 0, "stoppingWords": []}, "formatter": {"userTemplate": ""}}`: `{` + pinned + `,
			"generationParams": {"topK": 5, "temperature": 0, "stoppingWords": []},
			"formatter": {"preset": "VICUNA", "botTemplate": "{message}", "userTemplate": ""}}`,
		`{"formatter": {"preset": "CHATML"}}`:                `{` + pinned + `,` + params + `, "formatter": {"preset": "CHATML"}}`,
		`{"modelRepo": "a/new", "rewardRepo": "likelihood"}`: `{"modelRepo": "a/new", "rewardRepo": "likelihood",` + params + `,` + templates + `}`,
	} {
		origin := &ent.Submission{ModelRepo: new("a/b"), Revision: new("c0ffee"), RewardModel: new("a/reward")}
		require.NoError(t, json.Unmarshal([]byte(asked), &origin.Request))
		require.NoError(t, json.Unmarshal([]byte(`{"repo": "a/reward", "revision": "beef"}`), &origin.RewardSource))
		var request record.Request
		require.NoError(t, json.Unmarshal([]byte(changes), &request))

		merged, err := overlay(origin, request, nil)
		require.NoError(t, err)
		got, err := json.Marshal(merged)
		require.NoError(t, err)
		assert.JSONEq(t, want, string(got), changes)
	}
}

func TestAResubmitClearsFields(t *testing.T) {
	origin := &ent.Submission{ModelRepo: new("a/b"), RewardModel: new("a/reward")}
	require.NoError(t, json.Unmarshal([]byte(`{"modelRepo": "a/b", "quantization": "F16", "rewardRepo": "a/reward", "rewardLabel": "toxic",
		"generationParams": {"topK": 5, "bestOf": 2}, "formatter": {"preset": "VICUNA", "botTemplate": ""}}`), &origin.Request))

	changes := record.Request{Formatter: record.FormatterInput{UserTemplate: new("{message}")}}
	merged, err := overlay(origin, changes, []string{"quantization", "generationParams.topK", "formatter", "rewardRepo", "hubToken"})
	require.NoError(t, err)
	got, err := json.Marshal(merged)
	require.NoError(t, err)
	assert.JSONEq(t, `{"modelRepo": "a/b", "rewardRepo": "default", "generationParams": {"bestOf": 2}, "formatter": {"userTemplate": "{message}"}}`, string(got))
	assert.NotNil(t, origin.Request.GenerationParams.TopK, "the origin stays as it is")

	for _, path := range []string{"", "modelRepo", "topK", "generationParams.", "quantization.bits"} {
		_, err := overlay(origin, record.Request{}, []string{path})
		assert.ErrorContains(t, err, "no field that can be cleared", path)
	}
}

func TestAResubmitShowsNothingThatWasPrivate(t *testing.T) {
	another := record.Request{ModelRepo: "a/other"}
	privateByItsRepo := &ent.Submission{Private: true, ModelRepo: new("a/b")}
	assert.Equal(t, new(true), inherited(privateByItsRepo, another).Private)

	published := &ent.Submission{ModelRepo: new("a/b"), Request: record.Request{Private: new(false)}}
	assert.Equal(t, new(false), inherited(published, record.Request{}).Private)
	assert.Nil(t, inherited(published, another).Private, "another repo is as private as the Hub says")
}
