package logging

import (
	"bytes"
	"errors"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestScrub(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"key ty_abcdefghijklmnopqrstuvwxyz is bad":                            "key [secret] is bad",
		"hf_ABCDEFGHIJKLMNOPQRSTUVWX, tyv_eyJhbGciOiJIUzI1NiJ9.e30.c2ln":      "[secret], [secret]",
		"Authorization: Bearer any-shape-of-key":                              "Authorization: Bearer [secret]",
		`Post "http://me:pw@engines.svc:81/v1?key=x": EOF`:                    `Post "http://[address]": EOF`,
		"dial tcp 10.0.0.7:5432: connect: connection refused":                 "dial tcp [address]: connect: connection refused",
		"dial tcp: lookup db.internal on [fd00::53]:53: no such host":         "dial tcp: lookup [address] on [address]: no such host",
		"10.0.0.7:5432 (db.internal): server error":                           "[address]: server error",
		"syntax error in SELECT `id` FROM `api_keys` WHERE `hash` = ?\nagain": "syntax error in [statement]\nagain",
	} {
		assert.Equal(t, want, scrub(text))
	}
	for _, harmless := range []string{"hf-internal-testing-tiny_v1", "server.go:120 +0x1d", "v1.26.8", "at 17:05:00", "POST /graphql", "DELETE_ARTIFACTS"} {
		assert.Equal(t, harmless, scrub(harmless))
	}
}

func TestALineHasItsContextAndNoAddress(t *testing.T) {
	t.Parallel()
	var out bytes.Buffer
	log := slog.New(Handler(slog.NewTextHandler(&out, nil))).With("engine", "10.0.0.1:80")
	log.InfoContext(With(t.Context(), slog.String("request", "r1")), "from 10.0.0.2",
		"error", errors.New("to 10.0.0.3"), slog.Group("peer", "at", "10.0.0.4"), "n", 3)
	assert.Contains(t, out.String(), `msg="from [address]" engine=[address] request=r1 error="to [address]" peer.at=[address] n=3`)
}
