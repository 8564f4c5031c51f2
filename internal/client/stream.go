package client

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"iter"
	"time"

	"github.com/Khan/genqlient/graphql"
)

// silence is how long a stream may carry nothing. A server sends a sign of life four times as often.
const silence = time.Minute

var errSilent = errors.New("the connection has gone silent")

// subscribe yields a subscription's responses, over server-sent events. One that the server did not complete ends with an error.
func subscribe[T any](ctx context.Context, c *Client, operation string, variables any) iter.Seq2[*T, error] {
	return func(yield func(*T, error) bool) {
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		watchdog := time.AfterFunc(silence, func() { cancel(errSilent) })
		defer watchdog.Stop()

		body, err := c.post(ctx, &graphql.Request{Query: operation, Variables: variables}, "text/event-stream")
		if err != nil {
			yield(nil, err)
			return
		}
		defer body.Close()
		for lines := bufio.NewReader(body); ; watchdog.Reset(silence) {
			line, err := lines.ReadBytes('\n')
			if errors.Is(err, io.EOF) {
				err = errors.New("the connection was closed")
			}
			if err != nil {
				yield(nil, c.unreachable(ctx, err))
				return
			}
			// A reader that is slow, such as a pager, is no silence of the server.
			watchdog.Stop()
			name, value, _ := bytes.Cut(line, []byte(":"))
			switch value = bytes.TrimSpace(value); {
			case string(name) == "event" && string(value) == "complete":
				return
			case string(name) == "data" && len(value) > 0:
				data := new(T)
				if err := c.decode(value, data); !yield(data, err) || err != nil {
					return
				}
			}
		}
	}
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
