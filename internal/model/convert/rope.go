package convert

import (
	"math"

	"github.com/tiltyard/tiltyard/internal/model/gguf"
)

// ropeSettings returns the table on rotary positions, which version 5 of transformers renamed.
func ropeSettings(c *config) *config {
	if c.has("rope_scaling") {
		return c.section("rope_scaling")
	}
	return c.section("rope_parameters")
}

func ropeBase(c, rope *config, usual float64) float64 {
	return rope.number("rope_theta", c.number("rope_theta", c.section("rope_parameters").number("rope_theta", usual)))
}

func ropeKind(rope *config) string { return rope.text("rope_type", rope.text("type", "default")) }

func refuseRope(c *config, kind string) {
	c.unsupported("config.json asks for the rope scaling %.40q, which the engine cannot compute for this architecture.", kind)
}

func (l *layout) layRope(c, rope *config, defaultBase float64) {
	c.only("partial_rotary_factor", 1.0)
	rope.only("partial_rotary_factor", 1.0)
	base := ropeBase(c, rope, defaultBase)
	l.set(gguf.Float("rope.freq_base", base), gguf.Uint("rope.dimension_count", l.headSize))

	switch kind := ropeKind(rope); {
	case kind == "default", kind == "dynamic":
		// Dynamic scaling starts only past max_position_embeddings, where our context ends.
	case kind == "linear":
		l.set(gguf.String("rope.scaling.type", kind), gguf.Float("rope.scaling.factor", rope.number("factor", required)))
	case kind == "yarn":
		l.layYarn(rope)
	case kind == "llama3" && l.architecture == "llama":
		l.constants = []constant{{"rope_freqs.weight", llama3Factors(rope, base, l.headSize)}}
	default:
		refuseRope(c, kind)
	}
}

func (l *layout) layYarn(rope *config) {
	rope.only("beta_fast", 32.0)
	rope.only("beta_slow", 1.0)
	rope.only("truncate", true)
	for _, key := range []string{"attention_factor", "mscale", "mscale_all_dim"} {
		rope.only(key)
	}
	l.set(
		gguf.String("rope.scaling.type", "yarn"),
		gguf.Float("rope.scaling.factor", rope.number("factor", required)),
		gguf.Uint("rope.scaling.original_context_length", rope.count("original_max_position_embeddings", l.context, gguf.MaxContext)),
	)
}

// llama3Factors slows the frequencies that turn rarely within the original context, leaves those that
// turn often, and blends between.
func llama3Factors(rope *config, base float64, headSize int) []float32 {
	factor := rope.number("factor", required)
	low, high := rope.number("low_freq_factor", 1), rope.number("high_freq_factor", 4)
	original := float64(rope.count("original_max_position_embeddings", 8192, gguf.MaxContext))
	factors := make([]float32, headSize/2)
	for i := range factors {
		turns := original / (2 * math.Pi * math.Pow(base, float64(2*i)/float64(headSize)))
		switch {
		case turns <= low:
			factors[i] = float32(factor)
		case turns >= high:
			factors[i] = 1
		default:
			blend := (turns - low) / (high - low)
			factors[i] = float32(1 / ((1-blend)/factor + blend))
		}
	}
	return factors
}
