package local

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnEngineInheritsTheChoiceOfKernelAndNoSecret(t *testing.T) {
	t.Setenv("GODEBUG", "cpu.avx512f=off")
	t.Setenv("HF_TOKEN", "secret")

	env := environment(nil)

	assert.Contains(t, env, "GODEBUG=cpu.avx512f=off")
	assert.NotContains(t, env, "HF_TOKEN=secret")
}
