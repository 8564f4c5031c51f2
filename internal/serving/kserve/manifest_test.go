package kserve

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/gpu"
	"github.com/tiltyard/tiltyard/internal/blob"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/serving"
)

// Large is shaped like a 24B model at 8 bits.
var Large = serving.Spec{
	Name: "art-large", ContextTokens: 8192, Sequences: 16, Replicas: serving.Replicas{Least: 2, Most: 5},
	Weights: blob.Object{Key: "art_large/model.gguf", Size: 25 << 30, SHA256: "abc"},
	Model:   model.Info{ContextTokens: 32768, Layers: 40, HiddenSize: 5120, Heads: 32, KVHeads: 8, HeadSize: 128, VocabularySize: 131072},
}

func offline(t *testing.T, vendor gpu.Vendor, gib int64, cards int) *Runtime {
	cfg, err := Config{Namespace: "engines", Storage: "s3://models/arena/", SecretKey: "secret", Vendor: vendor, Memory: gib << 30, MaxGPUs: cards}.withDefaults()
	require.NoError(t, err)
	return &Runtime{cfg: cfg}
}

func TestManifestAsksForTheFewestCardsThatHoldTheModel(t *testing.T) {
	for _, c := range []struct {
		runtime *Runtime
		want    []string
	}{
		{offline(t, gpu.NVIDIA, 80, 8), []string{`nvidia.com/gpu: "1"`, "- CUDA0\n", NVIDIAImage}},
		{offline(t, gpu.AMD, 24, 8), []string{`amd.com/gpu: "2"`, "- ROCm0,ROCm1\n", AMDImage}},
	} {
		text, err := c.runtime.Render(t.Context(), Large)
		require.NoError(t, err)
		for _, want := range append(c.want, "value: s3://models/arena/art_large/\n", "- /mnt/models/model.gguf\n", "minReplicas: 2", "maxReplicas: 5") {
			assert.Contains(t, text, want)
		}
		assert.NotContains(t, text, c.runtime.key(Large.Name))
	}
	_, err := offline(t, gpu.NVIDIA, 24, 1).Estimate(t.Context(), Large)
	assert.True(t, fault.Is(err, fault.ModelTooLarge), "got %v", err)
}

func TestScalingChangesNoPodAndNeedsNoSpareCard(t *testing.T) {
	describe := func(least, context int) (template string, strategy any) {
		spec := Large
		spec.Replicas.Least, spec.ContextTokens = least, context
		manifest, err := offline(t, gpu.NVIDIA, 80, 1).manifest(spec)
		require.NoError(t, err)
		return (&service{Raw: manifest}).template(), manifest["spec"].(object)["predictor"].(object)["deploymentStrategy"]
	}
	one, alone := describe(1, 8192)
	three, several := describe(3, 8192)
	smaller, _ := describe(1, 4096)
	assert.Equal(t, one, three)
	assert.NotEqual(t, one, smaller)
	assert.Equal(t, object{"type": "Recreate"}, alone)
	assert.EqualValues(t, 0, several.(object)["rollingUpdate"].(object)["maxSurge"])
}

func TestSettingsThatCannotWorkAreNamedTogether(t *testing.T) {
	_, err := New(t.Context(), Config{Namespace: strings.Repeat("n", 23), Installation: "My Arena", NodeSelector: map[string]string{"a b": "c"}})
	for _, want := range []string{"longer than 22", `"My Arena"`, "bucket", "secret key", "image", "memory", "a b=c"} {
		assert.ErrorContains(t, err, want)
	}
}

func TestWithinAllowsDefaultsAndNothingElse(t *testing.T) {
	want := object{"a": int64(1), "list": list{object{"b": "x"}}}
	assert.True(t, within(want, object{"a": int64(1), "more": true, "list": list{object{"b": "x", "default": "y"}}}))
	for _, have := range []any{
		nil, object{"a": int64(2), "list": want["list"]}, object{"a": object{}, "list": want["list"]},
		object{"a": int64(1), "list": list{object{"b": "x"}, object{}}}, object{"a": int64(1), "list": "x"},
	} {
		assert.False(t, within(want, have), "%v", have)
	}
}

func TestFailuresAreToldApartAndHidePodOutput(t *testing.T) {
	failure := func(transition, message string) *fault.Error {
		s := &service{}
		s.Status.ModelStatus.TransitionStatus, s.Status.ModelStatus.LastFailureInfo.Message = transition, message
		return s.failure()
	}
	assert.Nil(t, failure("InProgress", "an earlier failure"))
	assert.False(t, failure("InvalidSpec", "").Passing)
	assert.False(t, failure("BlockedByFailedLoad", "invalid magic").Passing)
	fetch := failure("BlockedByFailedLoad", `botocore.exceptions.EndpointConnectionError: "http://minio:9000"`)
	assert.True(t, fetch.Passing)
	assert.NotContains(t, fetch.Error(), "minio")
	assert.ErrorContains(t, fetch.Cause, "minio")
}
