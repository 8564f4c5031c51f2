package chattemplate

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/prompt"
)

// A shape is the text that a template puts around messages.
type shape struct {
	// opening is all that comes before the user's first message when there is no system message.
	opening string
	// With one, beforeSystem and afterSystem stand there.
	beforeSystem, afterSystem string
	user, bot                 turn
	// cue asks for the reply.
	cue string
}

type turn struct {
	open, close string
	// trimmed is set where the template drops the white space around the message.
	trimmed bool
}

func shapeOf(renderings []rendering, v model.Vocabulary) (shape, error) {
	if failure := renderings[threeTurns].Error; failure != "" {
		return shape{}, inexpressible("it fails on a plain conversation (%s)", failure)
	}
	gaps := around(renderings[threeTurns].Text, userMark, botMark, secondMark)
	if gaps == nil {
		return shape{}, inexpressible("it does not write each message once, unchanged and in order")
	}
	opening, userToBot, botToUser, userToReply := gaps[0], gaps[1], gaps[2], gaps[3]
	_, afterUser, _ := strings.Cut(renderings[userOnly].Text, userMark)
	_, afterBot, _ := strings.Cut(renderings[twoTurns].Text, botMark)
	// Some templates write their cue whether or not it is asked for.
	cue := strings.TrimLeftFunc(userToReply[len(commonStart(v, userToReply, botToUser)):], unicode.IsSpace)
	if strings.HasSuffix(afterUser, cue) && strings.HasSuffix(afterBot, cue) {
		afterUser, afterBot = strings.TrimSuffix(afterUser, cue), strings.TrimSuffix(afterBot, cue)
	}

	s := shape{opening: opening}
	s.user.close = commonStart(v, commonStart(v, userToBot, userToReply), afterUser)
	s.bot.open, s.cue = userToBot[len(s.user.close):], userToReply[len(s.user.close):]
	s.bot.close = commonStart(v, botToUser, afterBot)
	s.user.open = botToUser[len(s.bot.close):]

	trims := func(mark string) bool {
		text := renderings[padded].Text
		return strings.Contains(text, mark) && !strings.Contains(text, "\t"+mark) && !strings.Contains(text, mark+"\t")
	}
	s.user.trimmed, s.bot.trimmed = trims(secondMark), trims(botMark)

	// Where a template refuses a system message, drops it or moves it, the persona opens the user's first turn.
	s.beforeSystem, s.afterSystem = opening, "\n\n"
	if gaps := around(renderings[withSystem].Text, systemMark, userMark); gaps != nil {
		s.beforeSystem, s.afterSystem = gaps[0], gaps[1]
	}
	return s, nil
}

// around returns the text before, between and after the marks, or nil unless each is there once and in order.
func around(text string, marks ...string) []string {
	var gaps []string
	rest := text
	for _, mark := range marks {
		gap, after, found := strings.Cut(rest, mark)
		if !found || strings.Count(text, mark) > 1 {
			return nil
		}
		gaps, rest = append(gaps, gap), after
	}
	return append(gaps, rest)
}

// maxMarkerBytes is more than any real marker has. It bounds the work on a template of nothing but markers.
const maxMarkerBytes = 64

// openMarker matches the beginning of a marker such as <|user|> or [INST] at the end of a text.
var openMarker = regexp.MustCompile(`[<\[][^\s<>\[\]]*$`)

// commonStart returns the longest beginning of both texts that ends inside no character, marker or control token.
func commonStart(v model.Vocabulary, a, b string) string {
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	for shortest := max(0, n-maxMarkerBytes); n > shortest; n-- {
		if utf8.ValidString(a[:n]) && !openMarker.MatchString(a[max(0, n-maxMarkerBytes):n]) && !splitsControl(v, a, n) && !splitsControl(v, b, n) {
			return a[:n]
		}
	}
	return ""
}

func splitsControl(v model.Vocabulary, text string, at int) bool {
	for token := range v.Controls {
		if strings.Contains(text[max(0, at-len(token)+1):min(len(text), at+len(token)-1)], token) {
			return true
		}
	}
	return false
}

// closeThinking ends the thinking that a template without a switch begins in its cue.
func (s *shape) closeThinking() {
	if strings.HasSuffix(strings.TrimSpace(s.cue), "<think>") {
		s.cue = strings.TrimRight(s.cue, "\n") + "\n\n</think>\n\n"
	}
}

// The persona is the text of the system message. A memory that comes alone is all of it, as in transformers.
// Small models stay in character best when they are told who they are and each turn opens with its speaker's name.
const (
	persona = "{if bot_name}You are {bot_name}. {end}{if user_name}You are talking to {user_name}. {end}" +
		"{memory}{if prompt}\n\n{prompt}{end}"
	userLabel = "{if user_name}{user_name}: {end}"
	botLabel  = "{if bot_name}{bot_name}: {end}"
)

func (s shape) formatter(v model.Vocabulary) prompt.Formatter {
	literal := prompt.Literal
	f := prompt.Formatter{
		UserTemplate:     literal(s.user.open) + s.user.message(userLabel),
		BotTemplate:      literal(s.bot.open) + s.bot.message(botLabel),
		ResponseTemplate: literal(s.cue) + "{if bot_name}" + s.spaceAfterCue() + "{bot_name}:{end}",
		Own:              true,
	}
	opening, plainIsWhole := strings.CutSuffix(s.opening, s.user.open)
	afterSystem, systemIsWhole := strings.CutSuffix(s.afterSystem, s.user.open)
	if !plainIsWhole || !systemIsWhole {
		// The opening runs into the user's first turn, which a bot that speaks first must close.
		opening, afterSystem = s.opening, s.afterSystem
		f.UserTemplate = "{if not first}" + literal(s.user.open) + "{end}" + strings.TrimPrefix(f.UserTemplate, literal(s.user.open))
		f.BotTemplate = "{if first}" + literal(s.user.close) + "{end}" + f.BotTemplate
	}
	shared := commonStart(v, s.beforeSystem, opening)
	f.MemoryTemplate = literal(shared) + "{if persona}" + literal(s.beforeSystem[len(shared):]) + persona + literal(afterSystem) +
		"{else}" + literal(opening[len(shared):]) + "{end}"
	return f
}

// spaceAfterCue returns the white space that a turn of the bot opens with and that the cue leaves to the model.
func (s shape) spaceAfterCue() string {
	if rest, ok := strings.CutPrefix(s.bot.open, s.cue); ok && strings.TrimSpace(rest) == "" {
		return rest
	}
	return ""
}

// message returns the template of the turn's message and of what closes it.
func (t turn) message(label string) string {
	if t.trimmed {
		return label + "{message|trim}" + prompt.Literal(t.close)
	}
	return label + "{message}" + prompt.Literal(t.close)
}
