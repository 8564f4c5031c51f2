package harness

import "maps"

// Record has a submission answer in a recorded chat, and returns the reply's id. more holds other fields of the input.
func (c *Client) Record(slug, voter string, conversation, more M) string {
	c.t.Helper()
	input := M{"submission": slug, "voter": voter, "conversation": conversation, "record": true}
	maps.Copy(input, more)
	return c.Mutate("chat", input, "reply { id }").Get("reply.id").String()
}

// Signal reports LIKE, DISLIKE or CLEAR on a recorded reply.
func (c *Client) Signal(voter, reply, signal string) {
	c.t.Helper()
	c.Mutate("replyFeedback", M{"voter": voter, "reply": reply, "signal": signal}, "")
}

// Edit reports what a voter made of a recorded reply.
func (c *Client) Edit(voter, reply, text string) {
	c.t.Helper()
	c.Mutate("replyFeedback", M{"voter": voter, "reply": reply, "signal": "EDIT", "text": text}, "")
}
