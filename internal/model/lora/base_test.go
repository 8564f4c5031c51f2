package lora_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/model/lora"
)

func TestTheBaseThatAnAdapterNames(t *testing.T) {
	const commit = "12fd25f77366fa6b3b4b768ec3050bf629380bac"
	for config, want := range map[string][2]string{
		`{"base_model_name_or_path": "acme/base", "revision": "v2"}`:                                    {"acme/base", "v2"},
		`{"base_model_name_or_path": "acme/base", "revision": "unsloth"}`:                               {"acme/base", ""},
		`{"base_model_name_or_path": null, "revision": null}`:                                           {"", ""},
		`{"base_model_name_or_path": "/cache/hub/models--my-lab--base-1.5b/snapshots/` + commit + `/"}`: {"my-lab/base-1.5b", commit},
	} {
		c, err := lora.ParseConfig([]byte(config))
		require.NoError(t, err)
		name, revision := c.Base()
		assert.Equal(t, want, [2]string{name, revision})
	}
}

func TestTheOriginalOfAFourBitCopy(t *testing.T) {
	assert.Equal(t, "unsloth/llama-3-8b-Instruct", lora.Original("unsloth/llama-3-8b-Instruct-bnb-4bit"))
	assert.Equal(t, "unsloth/qwen3-4b", lora.Original("unsloth/qwen3-4b-unsloth-bnb-4bit"))
	assert.Empty(t, lora.Original("unsloth/qwen3-4b"))
}
