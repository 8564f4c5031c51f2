package sample

import "github.com/tiltyard/tiltyard/e2e/harness"

// train leaves a reward with its backbone and its states, and a file of pairs that waits.
func train(s *harness.Server, dev *harness.Client) {
	s.AddBackbone()
	dev.Train(object{"name": "taste", "signals": []string{}, "pairsFile": dev.UploadPairs(harness.PairsPreferring(1, 80, "castle", "dragon"))})
	dev.UploadPairs(harness.PairsPreferring(2, 1, "castle", "dragon"))
}
