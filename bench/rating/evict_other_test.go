//go:build bench && !linux

package rating_test

import "testing"

func evict(*testing.T, string) {}
