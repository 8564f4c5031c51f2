package run

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tiltyard/tiltyard/internal/fault"
)

func TestHowLongARunKeepsTrying(t *testing.T) {
	transient := func(code fault.Code) *fault.Error { return fault.New(code, "No.").Retry(0) }
	for name, c := range map[string]struct {
		fault        *fault.Error
		stageRetries int
		want         time.Duration
	}{
		"a permanent fault":           {fault.New(fault.HubUnavailable, "No."), 0, 0},
		"an engine":                   {transient(fault.EngineFailed), 0, 7500 * time.Millisecond},
		"a service that is away":      {transient(fault.HubUnavailable), 0, 10 * time.Minute},
		"the same in a hurried stage": {transient(fault.HubUnavailable), 3, 3500 * time.Millisecond},
		"a full disk in that stage":   {transient(fault.DiskFull), 3, time.Hour},
		"a wait that is asked for":    {fault.New(fault.RateLimited, "No.").Retry(time.Minute), 3, 25 * time.Minute},
	} {
		var total time.Duration
		for retried := 0; ; retried++ {
			delay, again := RetryDelay(c.fault, retried, c.stageRetries)
			if !again {
				break
			}
			total += delay
		}
		assert.InDelta(t, c.want.Seconds(), total.Seconds(), c.want.Seconds()/100, name)
	}
}
