package convert

// smolLM3Period is what the engine takes for granted: every fourth layer has no rotary positions.
const smolLM3Period = 4

func laySmolLM3(l *layout, c *config) {
	l.layPlainDecoder(c, decoder{architecture: "smollm3", kvHeads: 4, context: 32768, ropeBase: 2_000_000, tied: true})
	c.only("attention_bias", false)
	c.only("mlp_bias", false)
	if !c.has("no_rope_layers") {
		c.only("no_rope_layer_interval", float64(smolLM3Period))
	}
	// In spite of its name, the list has a 1 for each layer that has them.
	for i, rotary := range asList(c.values["no_rope_layers"]) {
		if (rotary == 0.0) != ((i+1)%smolLM3Period == 0) {
			c.unsupported("config.json has other no_rope_layers than every fourth, which the engine cannot compute.")
			break
		}
	}
	if c.flag("use_sliding_window", false) {
		l.stayInWindow(c, 0)
	}
	l.interleaveRotary()
}
