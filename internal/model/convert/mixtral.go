package convert

import (
	"strings"

	"github.com/tiltyard/tiltyard/internal/model/gguf"
)

func layMixtral(l *layout, c *config) {
	l.layPlainDecoder(c, decoder{architecture: "llama", kvHeads: 8, context: 131072, epsilon: 1e-5, ropeBase: 1_000_000, sparse: true})
	l.layExperts(c, c.count("num_local_experts", c.count("num_experts", 8, gguf.MaxExperts), gguf.MaxExperts), 2, l.feedForward)
	l.stayInWindow(c, 0)
	l.interleaveRotary()
	// Version 5 of transformers has Qwen's names in memory, and these in the files that it saves by default.
	l.renamer = strings.NewReplacer(".block_sparse_moe.", ".mlp.", ".w1.", ".gate_proj.", ".w2.", ".down_proj.", ".w3.", ".up_proj.")
}
