package arena

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/internal/prompt"
)

func TestNamesItself(t *testing.T) {
	t.Parallel()
	qwen := &ent.Submission{Slug: "qwen-qwen2-5-3b-instruct_v1", ModelName: "Night Owl", DisplayName: "v2", ModelRepo: new("Qwen/Qwen2.5-3B-Instruct")}
	llama := &ent.Submission{Slug: "acme-llama-chat_v1", ModelRepo: new("acme/Llama-Chat")}
	for _, c := range []struct {
		sub            *ent.Submission
		botName, reply string
		want           bool
	}{
		{qwen, "", "I am Qwen, made by Alibaba Cloud.", true},
		{qwen, "", "I’m QWEN!", true},
		{qwen, "", "Ask qwen2.5-3b-instruct anything.", true},
		{qwen, "", "Your night-owl is here.", true},
		{qwen, "", "That was v2 of the plan.", false},
		{qwen, "", "I am Qwendolyn.", false},
		{qwen, "", "", false},
		{llama, "", "As Llama, I cannot.", true},
		{llama, "", "The llama spat at me.", false},
		{llama, "Llama", "I am Llama.", false},
		{llama, "", "I am Qwen.", false},
	} {
		assert.Equal(t, c.want, namesItself(c.reply, prompt.Conversation{BotName: c.botName}, c.sub), c.reply)
	}
}
