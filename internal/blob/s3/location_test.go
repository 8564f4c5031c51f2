package s3

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParseLocation(t *testing.T) {
	for url, want := range map[string]Location{
		"s3://models": {"models", ""}, "s3://models/": {"models", ""},
		"s3://my.models/a/b": {"my.models", "a/b/"}, "s3://models/a/": {"models", "a/"},
	} {
		got, err := ParseLocation(" " + url + "\n")
		require.NoError(t, err, url)
		assert.Equal(t, want, got)
	}
	for _, url := range []string{"", "models", "s3://", "s3://Models", "s3://id:hunter2@models", "s3://models//", "s3://models/../a", "s3://models/a?key=hunter2"} {
		_, err := ParseLocation(url)
		require.Error(t, err, url)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
