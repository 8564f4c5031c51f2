package model

// matcher finds tokens in text: the leftmost first, and there the longest. It is cheap to make, since
// a Vocabulary is plain data with no place to keep one.
type matcher struct {
	tokens map[string]int32
	// longest is the length of the longest token that starts with each byte.
	longest [256]int
}

func newMatcher(tokens map[string]int32) *matcher {
	m := &matcher{tokens: tokens}
	for text := range tokens {
		if text != "" {
			m.longest[text[0]] = max(m.longest[text[0]], len(text))
		}
	}
	return m
}

// split cuts text into tokens and the stretches between them, none of which is empty.
func (m *matcher) split(text string) []part {
	var parts []part
	start := 0
	for i := 0; i < len(text); {
		token, ok := m.prefixOf(text[i:])
		if !ok {
			i++
			continue
		}
		if i > start {
			parts = append(parts, part{text: text[start:i]})
		}
		parts = append(parts, token)
		i += len(token.text)
		start = i
	}
	if start < len(text) {
		parts = append(parts, part{text: text[start:]})
	}
	return parts
}

func (m *matcher) prefixOf(text string) (part, bool) {
	for n := min(m.longest[text[0]], len(text)); n > 0; n-- {
		if id, ok := m.tokens[text[:n]]; ok {
			return part{text: text[:n], id: id, isToken: true}, true
		}
	}
	return part{}, false
}
