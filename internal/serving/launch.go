package serving

import (
	"strconv"
	"strings"

	"github.com/tiltyard/tiltyard/gpu"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model"
)

// The variables from which each program takes its key.
const (
	BuiltInKeyVariable     = "TILTYARD_ENGINE_KEY"
	LlamaServerKeyVariable = "LLAMA_API_KEY"
)

// BuiltInFlags size `tiltyard engine` for the spec. The weights and the address are the runtime's to add.
func (s Spec) BuiltInFlags(threads int) []string {
	flags := []string{"--context", strconv.Itoa(s.ContextTokens), "--sequences", strconv.Itoa(s.Sequences), "--threads", strconv.Itoa(threads)}
	if s.Model.IsClassifier() {
		flags = append(flags, "--pooling", string(s.Model.Pooling))
	}
	return flags
}

// NoLlamaServer is the refusal of a model that needs llama-server, by a runtime that has only the built-in engine.
func (s Spec) NoLlamaServer() *fault.Error {
	return fault.New(fault.UnsupportedArchitecture, "The built-in engine does not run %s, and this server has no llama-server.", s.Model.NeedsLlamaServer)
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

// LlamaServerBackend is llama.cpp's name for a vendor's devices. Its Vulkan backend will not do, since it
// ignores the variables by which an engine is kept to its cards.
func LlamaServerBackend(vendor gpu.Vendor) string {
	if vendor == gpu.AMD {
		return "ROCm"
	}
	return "CUDA"
}

// LlamaServerDevices names the cards, so that a driver that has failed is an error and no silent fall to the CPU.
func LlamaServerDevices(vendor gpu.Vendor, cards int) []string {
	devices := make([]string, cards)
	for i := range devices {
		devices[i] = LlamaServerBackend(vendor) + strconv.Itoa(i)
	}
	return []string{"--device", strings.Join(devices, ",")}
}

// LlamaServerEnvironment holds settings as variables, because a build that lacks one would refuse its flag.
func LlamaServerEnvironment() []string {
	return []string{
		// The cache of prompts would take up to 8 GiB that no estimate knows of.
		"LLAMA_ARG_CACHE_RAM=0", "LLAMA_ARG_FIT=off",
		// Its web page, under the present name and the earlier one.
		"LLAMA_ARG_UI=false", "LLAMA_ARG_WEBUI=false",
		// Prompts arrive as tokens. Left alone it would run the file's chat template, and exit on one that it cannot parse.
		"LLAMA_ARG_JINJA=false", "LLAMA_ARG_CHAT_TEMPLATE=chatml",
	}
}
