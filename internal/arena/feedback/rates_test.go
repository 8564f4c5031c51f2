package feedback

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestOnlyCostlyRatesAreReusedAndOneCallerRenewsThem(t *testing.T) {
	t.Parallel()
	var recent recentRates
	start, large := time.Now(), &Rates{NumReplies: reuseFrom}
	recent.put("small", &Rates{NumReplies: reuseFrom - 1}, start)
	recent.put("large", large, start)
	assert.Nil(t, recent.get("small", start))
	assert.Same(t, large, recent.get("large", start.Add(reuseWithin)))

	late := start.Add(reuseWithin + time.Second)
	assert.Nil(t, recent.get("large", late))
	assert.Same(t, large, recent.get("large", late))

	recent.put("large", &Rates{NumReplies: 3}, late)
	assert.Nil(t, recent.get("large", late), "a void has left few replies")
}
