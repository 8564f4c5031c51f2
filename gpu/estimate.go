package gpu

import "github.com/tiltyard/tiltyard/internal/model"

const (
	halfBytes  = 2
	floatBytes = 4
	// The engines work on this many tokens in one step.
	cardStepTokens = 512
	cpuStepTokens  = 256
	// activationRows is how many vectors of the hidden size are alive for each token of a step. Most
	// are the feed-forward block's three, of about four times that size.
	activationRows = 20
	// An engine needs this much before it loads anything: the driver's context, or the program and its tokenizer.
	cardBase = 512 * mib
	cpuBase  = 96 * mib
)

// Size is how an engine is dimensioned.
type Size struct {
	WeightsBytes  int64
	ContextTokens int
	Sequences     int
}

// Need is the memory of one engine, in bytes.
type Need struct {
	Weights int64
	// Cache holds the keys and values of every token of the context.
	Cache int64
	// Work is the process and its buffers. A split engine needs it on each of its cards.
	Work int64
	// Layer is one layer's part of weights and cache. A split goes by whole layers, so each card may get that much too many.
	Layer int64
}

// Total is the need on a single device.
func (n Need) Total() int64 { return n.Weights + n.Cache + n.Work }

// Estimate returns an engine's need on the cards of a vendor, or in RAM if that is empty. It assumes
// a full context and no flash attention, and so errs on the high side.
func Estimate(info model.Info, size Size, vendor Vendor) Need {
	tokens, vocabulary := int64(size.ContextTokens), int64(info.VocabularySize)
	need := Need{Weights: size.WeightsBytes, Work: cpuBase}
	// The CPU touches logits only for the tokens that are sampled; a card allocates them for a whole step.
	step, logitRows := int64(cpuStepTokens), 3*int64(size.Sequences)
	if vendor != "" {
		step, logitRows, need.Work = cardStepTokens, cardStepTokens, cardBase
	}
	switch info.Pooling {
	case model.PoolFirst:
		// An encoder keeps no cache and reads each input in one step.
		step = max(step, min(tokens, int64(info.ContextTokens)))
		tokens, logitRows = step, 0
	case model.PoolLast, model.PoolMean:
		logitRows = 2 * step // Every token of a step is an output.
		fallthrough
	default:
		need.Cache = 2 * halfBytes * tokens * int64(info.Layers) * int64(info.KVHeads) * int64(info.HeadSize)
	}
	attention := step * tokens * int64(info.Heads+1) // The scores of each head, and the mask.
	need.Work += floatBytes * (attention + step*activationRows*int64(info.HiddenSize) + logitRows*vocabulary)
	// All experts are among the weights. A token has the router's scores, and a feed-forward block of its own in each expert that it is sent to.
	need.Work += floatBytes * step * int64(info.Experts+info.ActiveExperts*(3*info.ExpertSize+2*info.HiddenSize))
	need.Layer = (need.Weights + need.Cache) / int64(max(1, info.Layers))
	return need
}
