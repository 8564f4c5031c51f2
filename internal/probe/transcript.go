package probe

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/tiltyard/tiltyard/internal/prompt"
)

var (
	// speaker matches what opens a turn of a transcript, such as "User:".
	speaker = regexp.MustCompile(`(?m)^(\pL[^:\n]{0,99}):(?: |$)`)
	// personaFrame matches what the Pygmalion format puts round a persona and an example of the bot's talk.
	personaFrame = regexp.MustCompile(`(?s)^(?:[^\n]*?'s Persona: (.*?)\n####\s*)?(?:(.*?)\n?<START>)?$`)
)

// plainPair reads TRL's plain form. Without a prompt, each side holds it and then its reply.
func plainPair(opening, chosen, rejected string) (c prompt.Conversation, better, worse string) {
	if opening == "" {
		opening = sharedOpening(chosen, rejected)
		chosen, rejected = chosen[len(opening):], rejected[len(opening):]
	}
	return fromTranscript(opening), chosen, rejected
}

// sharedOpening returns the prompt with which two texts begin. Replies often begin alike too, so it ends at the
// last speaker's name in a transcript, and otherwise at the end of a line or else of a word.
func sharedOpening(a, b string) string {
	length := 0
	for length < min(len(a), len(b)) && a[length] == b[length] {
		length++
	}
	shared := a[:length]
	cues := speaker.FindAllStringSubmatchIndex(shared, -1)
	isBot := func(cue []int) bool { return roleOf(shared[cue[2]:cue[3]]) == "assistant" }
	for _, cue := range slices.Backward(cues) {
		if isBot(cue) {
			return shared[:cue[3]+1]
		}
	}
	if len(cues) > 1 {
		return shared[:cues[len(cues)-1][3]+1]
	}
	if end := strings.LastIndexByte(shared, '\n'); end >= 0 {
		return shared[:end]
	}
	return shared[:max(0, strings.LastIndexFunc(shared, unicode.IsSpace))]
}

func roleOf(name string) string {
	name = strings.ToLower(name)
	return cmp.Or(roles[name], name)
}

// fromTranscript finds the turns of a prompt that ends with the bot's name, so that a reward learns on what it will
// be shown. Any other text is one message of the user.
func fromTranscript(text string) prompt.Conversation {
	text = strings.TrimSpace(text)
	cues := speaker.FindAllStringSubmatchIndex(text, -1)
	name := func(cue []int) string { return text[cue[2]:cue[3]] }
	whole := prompt.Conversation{Messages: []prompt.Message{{Sender: prompt.User, Text: text}}}
	if len(cues) < 2 || cues[len(cues)-1][1] != len(text) {
		return whole
	}

	// The user has a usual name, or else spoke last.
	bot, user := name(cues[len(cues)-1]), ""
	for _, cue := range slices.Backward(cues[:len(cues)-1]) {
		if roleOf(name(cue)) == "user" {
			user = name(cue)
			break
		}
	}
	if user == "" {
		user = name(cues[len(cues)-2])
	}
	if user == bot {
		return whole
	}
	cues = slices.DeleteFunc(cues, func(cue []int) bool { return name(cue) != bot && name(cue) != user })
	// An example of the bot's talk has turns too.
	if start := strings.Index(text, "\n<START>\n"); start >= 0 {
		cues = slices.DeleteFunc(cues, func(cue []int) bool { return cue[0] < start })
	}

	c := prompt.Conversation{Memory: strings.TrimSpace(text[:cues[0][0]])}
	if parts := personaFrame.FindStringSubmatch(c.Memory); parts != nil {
		c.Memory, c.Prompt = parts[1], parts[2]
	}
	if roleOf(bot) != "assistant" {
		c.BotName = bot
	}
	if roleOf(user) != "user" {
		c.UserName = user
	}
	senders := map[string]prompt.Sender{bot: prompt.Bot, user: prompt.User}
	for i, cue := range cues[:len(cues)-1] {
		c.Messages = append(c.Messages, prompt.Message{Sender: senders[name(cue)], Text: strings.TrimSpace(text[cue[1]:cues[i+1][0]])})
	}
	return c
}
