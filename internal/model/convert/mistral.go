package convert

func layMistral(l *layout, c *config) {
	l.layPlainDecoder(c, decoder{architecture: "llama", kvHeads: 8, context: 131072})
	l.stayInWindow(c, 4096)
	l.interleaveRotary()
}

// layMistral3 takes the text part of Mistral Small 3.1 and its successors.
func layMistral3(l *layout, c *config) {
	c.section("text_config").only("model_type", "mistral")
	l.textOnly(c)
	layMistral(l, c)
}
