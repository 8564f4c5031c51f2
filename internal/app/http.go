package app

import (
	"time"

	"github.com/tiltyard/tiltyard/internal/chat/prompt"
	"github.com/tiltyard/tiltyard/internal/server"
)

// HTTPSettings bound requests.
type HTTPSettings struct {
	MaxBody         Bytes         `default:"4MiB" help:"The largest request body or websocket message."`
	MaxPage         int           `default:"200" help:"The most items on a page of a list."`
	MaxMessages     int           `default:"2000" help:"The most messages in a conversation."`
	MaxConversation Bytes         `default:"1MiB" help:"The most text in a conversation."`
	DrainTimeout    time.Duration `default:"30s" help:"How long requests in flight may take to finish when the server stops."`
}

func (s HTTPSettings) check(p *problems) {
	atLeast(p, "max-body", s.MaxBody, 1024)
	atLeast(p, "max-page", s.MaxPage, 1)
	atLeast(p, "max-messages", s.MaxMessages, 1)
	atLeast(p, "max-conversation", s.MaxConversation, 1)
	atLeast(p, "drain-timeout", s.DrainTimeout, 0)
}

func (s HTTPSettings) conversation() prompt.Limits {
	return prompt.Limits{Messages: s.MaxMessages, Bytes: int(s.MaxConversation)}
}

func (s HTTPSettings) server() server.Config {
	return server.Config{MaxBodyBytes: int64(s.MaxBody), DrainTimeout: s.DrainTimeout}
}
