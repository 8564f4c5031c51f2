package preference

import (
	"context"
	"fmt"
	"strings"

	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/quant"
	"github.com/tiltyard/tiltyard/internal/prompt"
)

// What a backbone reads. A change to these, or to ReadStates, changes every state: raise FormatVersion with it.
const (
	// ContextTokens hold the persona, in at most half of them, and the end of the conversation.
	ContextTokens = 192
	// ReplyTokens is how much of a reply's beginning is read. Style sees all of it.
	ReplyTokens = 256
	// bytesPerToken is more than a real text averages. It bounds what is tokenized only to be cut.
	bytesPerToken = 16
	// nameBytes keeps the names, which stand in the templates, from filling the context.
	nameBytes = 24
)

// Backbone names a language model that is cut after some of its layers.
type Backbone struct {
	Repo string `json:"repo"`
	// Revision should be a commit, since other weights give other states.
	Revision     string `json:"revision,omitempty"`
	Subfolder    string `json:"subfolder,omitempty"`
	Layers       int    `json:"layers"`
	Quantization string `json:"quantization"`
}

// DefaultBackbone returns the backbone that docs/learning.md found best for its cost. Its revision is still to be pinned.
func DefaultBackbone() Backbone {
	return Backbone{Repo: "HuggingFaceTB/SmolLM2-135M-Instruct", Layers: DefaultLayers(30), Quantization: string(quant.SchemeQ8)}
}

// DefaultLayers returns how many of a model's layers to run. The last ones serve the next token more than the text's meaning.
func DefaultLayers(all int) int { return max(1, all*3/5) }

// String describes the backbone for people.
func (b Backbone) String() string { return fmt.Sprintf("the first %d layers of %s", b.Layers, b.Repo) }

// StateFunc returns a backbone's state for each reply to a conversation. A state must not depend on the other replies.
type StateFunc func(ctx context.Context, c prompt.Conversation, replies []string) ([][]float32, error)

// Engine is a loaded backbone. A serving.Engine is one.
type Engine interface {
	model.Tokenizer
	// EmbedMean returns, for each continuation of the prefix, the mean of its own tokens' final states.
	EmbedMean(ctx context.Context, prefix []int32, continuations [][]int32) ([][]float32, error)
}

// ReadStates is the body of a StateFunc. The backbone reads the conversation once, in the chat format that its
// vocabulary has markers for, and then each reply.
func ReadStates(ctx context.Context, engine Engine, vocabulary model.Vocabulary, c prompt.Conversation, replies []string) ([][]float32, error) {
	format, _ := prompt.PresetFor(vocabulary).Formatter()
	encoder := prompt.NewEncoder(vocabulary, engine)
	prefix, err := prompt.Build(ctx, encoder, format, visible(c), ContextTokens)
	if err != nil {
		return nil, fmt.Errorf("encode the conversation: %w", err)
	}
	_, turnEnd, _ := strings.Cut(format.BotTemplate, "{message}")
	continuations := make([][]int32, len(replies))
	for i, reply := range replies {
		// The turn's end shows whether the reply was over, and gives an empty reply a state.
		ids, err := encoder.Encode(ctx, model.Segment{Text: " " + visibleReply(reply)}, model.Segment{Text: turnEnd, Template: true})
		if err != nil {
			return nil, fmt.Errorf("encode a reply: %w", err)
		}
		ids = ids[len(vocabulary.Prefix):]
		continuations[i] = ids[:min(len(ids), ReplyTokens)]
	}
	states, err := engine.EmbedMean(ctx, prefix.Tokens, continuations)
	if err != nil {
		return nil, fmt.Errorf("run the backbone: %w", err)
	}
	return states, nil
}

// visible returns the part of a conversation that can reach a backbone. The example of the bot's talk does not.
func visible(c prompt.Conversation) prompt.Conversation {
	const most = ContextTokens * bytesPerToken
	bot, user := c.Names()
	seen := prompt.Conversation{BotName: firstBytes(bot, nameBytes), UserName: firstBytes(user, nameBytes), Memory: firstBytes(canonical(c.Memory), most/2)}
	for _, m := range prompt.Newest(c.Messages, most) {
		text := canonical(m.Text)
		seen.Messages = append(seen.Messages, prompt.Message{Sender: m.Sender, Text: strings.ToValidUTF8(text[max(0, len(text)-most):], "")})
	}
	if len(seen.Messages) == 0 {
		seen.Messages = []prompt.Message{{Sender: prompt.User}}
	}
	return seen
}

func visibleReply(reply string) string {
	return firstBytes(canonical(reply), ReplyTokens*bytesPerToken)
}

func firstBytes(text string, count int) string {
	return strings.ToValidUTF8(text[:min(len(text), count)], "")
}
