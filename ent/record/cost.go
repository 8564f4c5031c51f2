package record

// Cost adds up what replies took.
type Cost struct {
	Replies int     `json:"replies,omitempty"`
	Seconds float64 `json:"seconds,omitempty"`
	// InputTokens and OutputTokens are zero for an endpoint that does not count. The output is that of all candidates.
	InputTokens  int `json:"input,omitempty"`
	OutputTokens int `json:"output,omitempty"`
	// SlowReplies took longer than an experiment allows.
	SlowReplies int `json:"slow,omitempty"`
	// TimedOut is set only in a battle's costs after the first two. It is the id of a submission that lost its seat after Seconds.
	TimedOut string `json:"timedOut,omitempty"`
}

// Plus returns the sum of two costs.
func (c Cost) Plus(other Cost) Cost {
	return Cost{
		Replies: c.Replies + other.Replies, Seconds: c.Seconds + other.Seconds, SlowReplies: c.SlowReplies + other.SlowReplies,
		InputTokens: c.InputTokens + other.InputTokens, OutputTokens: c.OutputTokens + other.OutputTokens,
	}
}

// MeanSeconds returns the time of one reply.
func (c Cost) MeanSeconds() *float64 { return c.mean(c.Seconds) }

// MeanInputTokens returns the length of one prompt.
func (c Cost) MeanInputTokens() *float64 { return c.mean(float64(c.InputTokens)) }

// MeanOutputTokens returns the tokens that were made for one reply.
func (c Cost) MeanOutputTokens() *float64 { return c.mean(float64(c.OutputTokens)) }

// mean is nil where nothing was measured.
func (c Cost) mean(sum float64) *float64 {
	if sum == 0 {
		return nil
	}
	return new(sum / float64(c.Replies))
}
