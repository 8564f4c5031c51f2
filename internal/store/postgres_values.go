package store

import (
	"bytes"
	"context"
	"database/sql"
	sqldriver "database/sql/driver"
	"encoding/json"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tiltyard/tiltyard/internal/fault"
)

// storable puts U+FFFD for what PostgreSQL refuses in text and SQLite takes: NUL and invalid UTF-8.
func (*postgres) storable(arg any) any {
	switch arg := arg.(type) {
	case string:
		return strings.ReplaceAll(strings.ToValidUTF8(arg, "\uFFFD"), "\x00", "\uFFFD")
	case json.RawMessage:
		if bytes.Contains(arg, []byte(`\u0000`)) {
			return json.RawMessage(escapedNUL.Replace(string(arg)))
		}
	}
	return arg
}

// escapedNUL passes over an escaped backslash, after which u0000 is plain text.
var escapedNUL = strings.NewReplacer(`\\`, `\\`, `\u0000`, `\ufffd`)

func (*postgres) explain(err error) error {
	if err == nil || fault.As(err) != nil || errors.Is(err, context.Canceled) || !isAway(err) {
		return err
	}
	return fault.New(fault.Unavailable, "The database is not answering.").WithHint("Try again shortly.").WithCause(err).Retry(time.Second)
}

func isAway(err error) bool {
	if _, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		return true
	}
	if _, ok := errors.AsType[*net.OpError](err); ok {
		return true
	}
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		// The server has closed the session: it is stopping, or has ended a stalled transaction.
		return refusal.SeverityUnlocalized == "FATAL" || refusal.SeverityUnlocalized == "PANIC"
	}
	return slices.ContainsFunc([]error{sqldriver.ErrBadConn, sql.ErrConnDone, pgconn.ErrConnClosed, io.ErrUnexpectedEOF},
		func(lost error) bool { return errors.Is(err, lost) })
}
