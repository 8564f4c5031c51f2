package serving

import (
	"strconv"

	"github.com/tiltyard/tiltyard/internal/model"
)

// BuiltInFlags size `tiltyard engine` for the spec. The weights and the address are the runtime's to add.
func (s Spec) BuiltInFlags(threads int) []string {
	flags := []string{"--context", strconv.Itoa(s.ContextTokens), "--sequences", strconv.Itoa(s.Sequences), "--threads", strconv.Itoa(threads)}
	if s.Model.IsClassifier() {
		flags = append(flags, "--pooling", string(s.Model.Pooling))
	}
	return flags
}

// LlamaServerFlags is BuiltInFlags for llama-server.
func (s Spec) LlamaServerFlags(threads int) []string {
	flags := []string{
		"--ctx-size", strconv.Itoa(s.ContextTokens), "--parallel", strconv.Itoa(s.Sequences), "--kv-unified",
		"--threads", strconv.Itoa(threads), "--n-gpu-layers", "999",
	}
	switch s.Model.Pooling {
	case model.PoolFirst:
		// An encoder reads each input in one step.
		step := strconv.Itoa(max(512, min(s.ContextTokens, s.Model.ContextTokens)))
		return append(flags, "--embeddings", "--pooling", "cls", "--batch-size", step, "--ubatch-size", step)
	case model.PoolLast:
		return append(flags, "--embeddings", "--pooling", "last")
	case model.PoolMean:
		// llama-server averages an input only within one step.
		step := strconv.Itoa(MaxMeanTokens)
		return append(flags, "--embeddings", "--pooling", "mean", "--batch-size", step, "--ubatch-size", step)
	}
	return flags
}

// LlamaServerEnvironment holds settings as variables, because a build that lacks one would refuse its
// flag. The cache of prompts would take up to 8 GiB that no estimate knows of.
func LlamaServerEnvironment() []string {
	return []string{"LLAMA_ARG_CACHE_RAM=0", "LLAMA_ARG_FIT=off", "LLAMA_ARG_WEBUI=false"}
}
