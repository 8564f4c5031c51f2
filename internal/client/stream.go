package client

import (
	"context"
	"errors"
	"io"
	"iter"
	"time"

	"github.com/Khan/genqlient/graphql"
	"github.com/tmaxmax/go-sse"
)

const (
	// maxSilence is how long a stream may carry nothing. A server sends a sign of life four times as often.
	maxSilence    = time.Minute
	maxEventBytes = 64 << 20
)

var errSilent = errors.New("the connection has gone silent")

// subscribe yields a subscription's responses, over server-sent events. One that the server did not complete ends with an error.
func subscribe[T any](ctx context.Context, c *Client, operation string, variables any) iter.Seq2[*T, error] {
	return func(yield func(*T, error) bool) {
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		watchdog := time.AfterFunc(maxSilence, func() { cancel(errSilent) })
		defer watchdog.Stop()

		body, err := c.post(ctx, &graphql.Request{Query: operation, Variables: variables}, "text/event-stream")
		if err != nil {
			yield(nil, err)
			return
		}
		defer body.Close()
		for event, err := range sse.Read(watchedReader{body, watchdog}, &sse.ReadConfig{MaxEventSize: maxEventBytes}) {
			if err != nil {
				yield(nil, c.unreachable(ctx, err))
				return
			}
			if event.Type == "complete" {
				return
			}
			data := new(T)
			err = c.decode([]byte(event.Data), data)
			if !yield(data, err) || err != nil {
				return
			}
		}
		yield(nil, c.unreachable(ctx, errors.New("the connection was closed")))
	}
}

// watchedReader runs the watchdog only while it reads: a slow consumer, such as a pager, is no silence of the server.
type watchedReader struct {
	io.Reader
	watchdog *time.Timer
}

func (r watchedReader) Read(p []byte) (int, error) {
	r.watchdog.Reset(maxSilence)
	defer r.watchdog.Stop()
	return r.Reader.Read(p)
}

// Chat returns a reply, whose text it also passes to piece as it comes.
func (c *Client) Chat(ctx context.Context, input ChatInput, piece func(string)) (*Reply, error) {
	for event, err := range subscribe[ChatStreamResponse](ctx, c, ChatStream_Operation, &__ChatStreamInput{Input: input}) {
		if err != nil {
			return nil, err
		}
		piece(event.ChatStream.Text)
		if event.ChatStream.Reply != nil {
			return event.ChatStream.Reply, nil
		}
	}
	return nil, c.unreachable(ctx, errors.New("the reply broke off"))
}

// AwaitBoard returns the first page of the leaderboard as soon as it is ready.
func (c *Client) AwaitBoard(ctx context.Context, ready func(Board) bool) (Board, error) {
	for update, err := range subscribe[LeaderboardUpdatesResponse](ctx, c, LeaderboardUpdates_Operation, nil) {
		if err != nil {
			return Board{}, err
		}
		if ready(update.Leaderboard) {
			return update.Leaderboard, nil
		}
	}
	return Board{}, c.unreachable(ctx, errors.New("the leaderboard's updates ended"))
}
