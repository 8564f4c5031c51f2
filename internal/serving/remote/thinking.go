package remote

import "sync"

// Thinking is how a model thinks before it answers. It is stored as text.
type Thinking string

// The ways of thinking.
const (
	// NoThinking is assumed until an answer shows otherwise.
	NoThinking Thinking = ""
	// MarkedThinking comes between tags or in a field of its own, or stays on the server.
	MarkedThinking Thinking = "MARKED"
	// UnopenedThinking begins the text and ends at </think>: the server's template holds the opening tag.
	UnopenedThinking Thinking = "UNOPENED"
)

const (
	// thinkingTokens is the room for thinking, which servers count against a request's token limit. It
	// is halved down to minThinkingTokens for a server that has less.
	thinkingTokens, minThinkingTokens = 8192, 512
	// forgetThinkingAfter is a number of answers in a row that show no thinking. A user can make any
	// model write <think> once.
	forgetThinkingAfter = 20
)

// thinkingMemory holds how a model has thought of late. It is safe for concurrent use: mu guards both
// fields, and is never held during a request.
type thinkingMemory struct {
	mu             sync.Mutex
	last           Thinking
	answersWithout int
}

func (m *thinkingMemory) expected() Thinking {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.last
}

func (m *thinkingMemory) observe(seen Thinking) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.answersWithout++
	if seen != NoThinking || m.answersWithout >= forgetThinkingAfter {
		m.last, m.answersWithout = seen, 0
	}
}
