// Package faults_test kills, stops, backs up and upgrades a server on one machine.
package faults_test

import (
	"testing"

	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/e2e/traffic"
)

// busy sets a crowd on a server, and returns once it is in full swing.
func busy(t *testing.T, s *harness.Server, seed uint64) *traffic.Traffic {
	traffic.Residents(s, 2)
	crowd := traffic.New(t, seed, s)
	crowd.Voters(s, 4)
	crowd.Developers(s, 2)
	crowd.Spectator()
	crowd.AwaitVotes(10)
	return crowd
}
