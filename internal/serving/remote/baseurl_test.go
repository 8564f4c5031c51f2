package remote_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/serving/remote"
)

func TestNewChecksTheBaseURL(t *testing.T) {
	t.Parallel()
	for _, good := range []string{"http://a.test:8000/v1", " HTTPS://a.test/openai/v1/\n", "https://a.test/v1beta/openai/"} {
		_, err := remote.New(remote.Config{BaseURL: good, Model: "m"})
		require.NoError(t, err, good)
	}
	for bad, says := range map[string]string{
		"":                                  "is empty",
		"a.test:8000/v1":                    "does not begin with",
		"http://a.test:port/v1":             "host and port",
		"http:///v1":                        "host and port",
		"http://a.test":                     "does not end in /v1",
		"http://a.test/v1/chat/completions": "added for you",
		"http://me:secret@a.test/v1":        "password",
		"http://a.test/v1?key=secret":       "query",
	} {
		_, err := remote.New(remote.Config{BaseURL: bad, Model: "m"})
		require.ErrorContains(t, err, says)
		require.NotRegexp(t, "a.test|secret", err.Error())
	}
}
