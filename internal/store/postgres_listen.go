package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tiltyard/tiltyard/internal/recovery"
)

const (
	// channel carries every topic, so that a new listener costs no statement.
	channel = "tiltyard"
	// quietFor is how long the listening connection may be silent before it is tested.
	quietFor       = 5 * time.Second
	reconnectPause = 250 * time.Millisecond
)

// listen passes the notifications of other processes on to signals, until stopListening.
func (p *postgres) listen(ctx context.Context, signals *signals, shared []Setting) error {
	conn, err := p.connectListener(ctx, shared)
	if err != nil {
		return fmt.Errorf("listen to the database: %w", err)
	}
	if err := checkPeers(ctx, conn, shared); err != nil {
		return errors.Join(err, conn.Close(ctx))
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stopped := make(chan struct{})
	p.stopListening = func() {
		cancel()
		<-stopped
	}
	go func() {
		defer close(stopped)
		for conn != nil {
			err := recovery.Call(func() error { return p.relay(ctx, conn, signals) })
			_ = conn.Close(ctx)
			if ctx.Err() != nil {
				return
			}
			slog.WarnContext(ctx, "lost the connection to the database", "error", err)
			conn = p.reconnect(ctx, shared)
			if conn != nil {
				slog.InfoContext(ctx, "the database is back")
				signals.sendAll() // What was notified meanwhile is gone.
			}
		}
	}()
	return nil
}

func (p *postgres) connectListener(ctx context.Context, shared []Setting) (*pgx.Conn, error) {
	config := p.config.Copy()
	config.RuntimeParams["application_name"] = listenerName(shared)
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	// Without keepalives, the connection of a machine that lost power would stay for two hours.
	const keepalives = "SET tcp_keepalives_idle = 15; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3; "
	if _, err := conn.Exec(ctx, keepalives+"LISTEN "+channel); err != nil {
		return nil, errors.Join(err, conn.Close(ctx))
	}
	return conn, nil
}

// reconnect returns nil once ctx has ended.
func (p *postgres) reconnect(ctx context.Context, shared []Setting) *pgx.Conn {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(reconnectPause):
		}
		if conn, err := p.connectListener(ctx, shared); err == nil {
			return conn
		}
	}
}

func (p *postgres) relay(ctx context.Context, conn *pgx.Conn, signals *signals) error {
	for {
		wait, cancel := context.WithTimeout(ctx, quietFor)
		notification, err := conn.WaitForNotification(wait)
		cancel()
		if err == nil {
			if origin, topic, _ := strings.Cut(notification.Payload, " "); origin != p.origin {
				signals.send([]string{topic})
			}
			continue
		}
		if !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
		wait, cancel = context.WithTimeout(ctx, quietFor)
		err = conn.Ping(wait)
		cancel()
		if err != nil {
			return err
		}
	}
}
