package gpu_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/model/tiny"
)

// loaded names the quantizations of the engines that hold memory.
func loaded(s *harness.Server) string {
	engines := s.Admin.Do("{ devices { engines { deployment { artifact { quantization } } } } }", nil).Get("devices.0.engines")
	return strings.Join(harness.Strings(engines.Get("#.deployment.artifact.quantization")), " ")
}

func TestPeerARuntimeServesTheBuildForItsVendor(t *testing.T) {
	t.Parallel()
	// With room for one engine, the one that is loaded after a reply has made it.
	s := harness.Start(t, "--max-engines=1", "--nvidia-quantization=f16", "--amd-quantization=q6_k", "--sweep-interval=100ms")
	s.AddModel("acme/model", modeltest.Options{})
	dev := s.Developer("dev")
	slug, plain := dev.Deploy("acme/model"), dev.Deploy("acme/model")
	for _, vendor := range []string{"NVIDIA", "AMD"} {
		dev.Finish("submissionBuild", M{"submission": slug, "vendor": vendor})
	}
	other := dev.Deploy("acme/model")
	dev.Finish("submissionBuild", M{"submission": other, "vendor": "NVIDIA"})
	blend := dev.Finish("blendCreate", M{"members": []string{slug, other}})
	answeredBy := func(slug string) string {
		dev.Chat(slug, "hello")
		return loaded(s)
	}
	restart := func(engine string) {
		s.Stop()
		s.Env = append(s.Env, "TILTYARD_ENGINE="+engine)
		s.Start()
	}
	assert.Equal(t, "Q8_0", answeredBy(slug), "on the CPU")

	simulateCard(t, s)
	restart("auto")
	harness.Until(t, "the build has a deployment", func() bool {
		return s.Admin.Do("{ deployments { totalCount } }", nil).Get("deployments.totalCount").Int() == 2
	})
	assert.Equal(t, []string{"F16", "Q8_0", "F16"}, []string{answeredBy(slug), answeredBy(plain), answeredBy(blend)})

	restart("built-in")
	assert.Equal(t, "Q8_0", answeredBy(slug), "on the CPU again")
	for _, slug := range []string{blend, slug, other, plain} {
		dev.Finish("submissionTeardown", M{"submission": slug})
	}
	assert.Empty(t, s.Files())
	assert.Empty(t, s.Engines())
}

func TestPeerABuildThatTheCardCannotHoldIsRefused(t *testing.T) {
	t.Parallel()
	s := harness.New(t, "--engine=auto", "--nvidia-quantization=f16")
	simulateCard(t, s)
	s.Start()
	s.AddModel("acme/model", modeltest.Options{Shape: tiny.Shape{Hidden: 256}})
	slug := s.Admin.Deploy("acme/model")
	_, need := memory(s)
	s.Stop()
	s.Args = append(s.Args, "--memory-limit", strconv.FormatInt(need+1000, 10))
	s.Start()

	_, run := s.Admin.Begin("submissionBuild", M{"submission": slug, "vendor": "NVIDIA"})

	assert.Equal(t, "MODEL_TOO_LARGE", s.Admin.Await(run).Get("stages.0.error.code").String())
	assert.NotEmpty(t, s.Admin.Chat(slug, "hello").Get("text").String())
}
