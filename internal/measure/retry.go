package measure

import (
	"time"

	"github.com/tiltyard/tiltyard/internal/retry"
)

// retryPolicy keeps one transient error among thousands of calls from undoing a measurement. Longer waits
// are left to the caller, which can put the whole run off.
var retryPolicy = retry.Policy{Attempts: 4, FirstDelay: time.Second, MaxDelay: time.Minute, MaxWait: time.Minute}
