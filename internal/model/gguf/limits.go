package gguf

// The limits on the shape of a model in a file that we write. Those on layers and experts are the engine's; the
// others are far above any real model.
const (
	MaxLayers   = 512
	MaxExperts  = 512
	MaxHeads    = 1024
	MaxHeadSize = 1024
	MaxWidth    = 1 << 18
	MaxContext  = 1 << 26
)

// QuantizationVersion is the version of ggml's block formats.
const QuantizationVersion = 2
