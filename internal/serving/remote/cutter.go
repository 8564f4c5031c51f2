package remote

import "strings"

// cutter gathers a reply up to its first stop word. It holds back text that may be the start of one.
type cutter struct {
	stop    []string
	onText  func(string)
	passed  strings.Builder
	held    string
	stopped bool
}

func newCutter(stop []string, onText func(string)) *cutter {
	return &cutter{stop: stop, onText: onText}
}

func (c *cutter) add(piece string) {
	c.held += piece
	c.release(true)
}

// release passes on the held text as far as the first stop word or, while more may follow, the
// first start of one.
func (c *cutter) release(more bool) {
	end := 0
	for ; end < len(c.held); end++ {
		whole, begun := c.match(c.held[end:])
		c.stopped = whole
		if whole || (begun && more) {
			break
		}
	}
	piece := c.held[:end]
	c.held = c.held[end:]
	c.passed.WriteString(piece)
	if piece != "" && c.onText != nil {
		c.onText(piece)
	}
}

func (c *cutter) match(rest string) (whole, begun bool) {
	for _, word := range c.stop {
		whole = whole || (word != "" && strings.HasPrefix(rest, word))
		begun = begun || strings.HasPrefix(word, rest)
	}
	return whole, begun
}

func (c *cutter) finish(reply Reply) Reply {
	c.release(false)
	reply.Text, reply.Truncated = c.passed.String(), reply.Truncated && !c.stopped
	return reply
}
