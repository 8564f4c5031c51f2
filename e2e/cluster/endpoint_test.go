//go:build cluster

package cluster_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/serving/remote/remotetest"
)

func TestAnEndpointsNewKeyReachesEveryReplica(t *testing.T) {
	t.Parallel()
	in := endpointsOnly(t)
	one, other := in.Replica("all"), in.Replica("api")
	echo := remotetest.New(t, func(r remotetest.Request) remotetest.Answer { return remotetest.Answer{Text: r.Key} })
	slug := one.Admin.Finish("endpointCreate", harness.M{"name": "echo", "url": echo.URL, "model": "echo", "apiKey": "old"})
	assert.Equal(t, "old", other.Admin.Chat(slug, "hello").Get("text").String())
	one.Admin.Mutate("endpointUpdate", harness.M{"submission": slug, "apiKey": "new"}, "")
	assert.Equal(t, "new", other.Admin.Chat(slug, "hello").Get("text").String())
}
