// Package periodic repeats background work at an interval.
package periodic

import (
	"context"
	"time"
)

// Run calls fn after each interval until the context ends. Calls never overlap, and missed ones are not made up.
func Run(ctx context.Context, interval time.Duration, fn func()) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			fn()
		}
	}
}
