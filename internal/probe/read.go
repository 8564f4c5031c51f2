package probe

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/settings"
	"github.com/tiltyard/tiltyard/internal/textfile"
)

// The limits of a file, and of each probe in it.
const (
	MaxFileBytes         = 16 << 20
	MaxConversations     = 10_000
	MaxMessages          = 200
	MaxConversationBytes = 64 << 10
)

const (
	maxFaults = 20
	// cardOpening is what the user says to a character card, which has only the character's side.
	cardOpening = "Hello."
)

// File is what a file of conversations holds.
type File struct {
	Probes []Probe
	// Warnings are sentences on what was left out or added.
	Warnings []string
	// AwaitsUser is set, under Options.Interactive, if there is nothing to answer before the user speaks.
	AwaitsUser bool
}

// Options say what a file is read for. The zero value reads probes.
type Options struct {
	// One takes only the first conversation, and leaves its limits to the server that gets it.
	One bool
	// Next is the user's next message. It follows an answer that the conversation ends with, which is otherwise dropped.
	Next string
	// Interactive is set if the user can speak later, so that a character with no message yet is a conversation.
	Interactive bool
	// UserName stands for {{user}} in a character card. It is "User" by default.
	UserName string
}

// ReadFile reads the file at path, or standard input for "-", as Read does.
func ReadFile(path string, options Options) (File, error) {
	text, err := settings.ReadText(path, MaxFileBytes)
	if err != nil {
		return File{}, err
	}
	file, err := Read(text, options)
	if err != nil {
		return File{}, fmt.Errorf("%s: %w", settings.DisplayName(path), err)
	}
	return file, nil
}

// Read reads conversations from JSON, JSON Lines or YAML. It returns all of them or none. Each fault names a line,
// and reading stops at broken syntax or at the twentieth bad conversation.
func Read(text string, options Options) (File, error) {
	if len(text) > MaxFileBytes {
		return File{}, fault.New(fault.LimitExceeded, "The file is larger than %d MiB.", MaxFileBytes>>20).WithHint("Use fewer or shorter conversations.")
	}
	text, err := textfile.Text([]byte(text))
	if err != nil {
		return File{}, err
	}
	r := &reader{Options: options}
	var probes []Probe
	var faults []error
	for object, err := range joinMessages(settings.Objects(text)) {
		if err != nil {
			faults = append(faults, err)
			break
		}
		if options.One && len(probes)+len(faults) == 1 {
			r.hasMore = true
			break
		}
		if len(probes) == MaxConversations {
			tooMany := fault.New(fault.LimitExceeded, "The file has more than %d conversations.", MaxConversations).WithHint("Use a sample of them.")
			faults = append(faults, onLine(object.Line, tooMany))
			break
		}
		p, err := r.probe(object.JSON)
		if err != nil {
			faults = append(faults, onLine(object.Line, err))
		} else {
			probes = append(probes, p)
		}
		if len(faults) == maxFaults {
			break
		}
	}
	if len(faults) > 0 {
		return File{}, errors.Join(faults...)
	}
	if len(probes) == 0 {
		return File{}, invalid("The file holds no conversation.").WithHint(formHint)
	}
	return File{probes, r.warnings(), r.awaitsUser}, nil
}

// joinMessages makes conversations of a file that begins with a message, such as a saved `messages` list: one of each array.
func joinMessages(objects iter.Seq2[textfile.Object, error]) iter.Seq2[textfile.Object, error] {
	return func(yield func(textfile.Object, error) bool) {
		var first textfile.Object
		var messages []string
		flush := func() bool {
			first.JSON = `{"messages":[` + strings.Join(messages, ",") + `]}`
			return len(messages) == 0 || yield(first, nil)
		}
		begun := false
		for object, err := range objects {
			switch {
			case err != nil, begun && len(messages) == 0, !begun && !isMessage(object.JSON):
				if !yield(object, err) || err != nil {
					return
				}
			case begun && object.Array == first.Array:
				messages = append(messages, object.JSON)
			default:
				if !flush() {
					return
				}
				first, messages = object, []string{object.JSON}
			}
			begun = true
		}
		flush()
	}
}

// settleEnd makes the conversation end where the model is to answer.
func (r *reader) settleEnd(c *prompt.Conversation, isCard bool) error {
	fromUser := func(m prompt.Message) bool { return m.Sender == prompt.User }
	switch {
	case r.Next != "":
		c.Messages = append(c.Messages, prompt.Message{Sender: prompt.User, Text: r.Next})
	case r.One && r.hasSender && len(c.Messages) > 0:
		// It is the API's own input, which may end with the bot's turn.
	case slices.ContainsFunc(c.Messages, fromUser):
		if !fromUser(c.Messages[len(c.Messages)-1]) {
			r.droppedAnswers++
		}
		for !fromUser(c.Messages[len(c.Messages)-1]) {
			c.Messages = c.Messages[:len(c.Messages)-1]
		}
	case r.Interactive && (c.BotName+c.Memory != "" || len(r.passedOver) == 0):
		r.awaitsUser = true
	case isCard:
		r.openedCards++
		c.Messages = append(c.Messages, prompt.Message{Sender: prompt.User, Text: cardOpening})
	case len(c.Messages) == 0:
		return invalid("The conversation has no message.").WithHint(formHint)
	}
	if r.One {
		return nil
	}
	return c.Validate(prompt.Limits{Messages: MaxMessages, Bytes: MaxConversationBytes})
}

func invalid(format string, args ...any) *fault.Error {
	return fault.New(fault.InvalidInput, format, args...)
}

func onLine(line int, err error) error {
	return fault.Map(err, func(f *fault.Error) *fault.Error {
		placed := f.At("")
		placed.Message = fmt.Sprintf("Line %d: %s", line, f.Message)
		return placed
	})
}
