package record

import (
	"time"

	"github.com/tiltyard/tiltyard/internal/rating"
)

// Training is what a reward is to learn from, and with which backbone. A schedule repeats it.
type Training struct {
	// Signals is nil for all, and empty for none.
	Signals    []string  `json:"signals,omitzero"`
	Submission string    `json:"submission,omitempty"`
	Since      time.Time `json:"since,omitzero"`
	PairsFile  string    `json:"pairsFile,omitempty"`
	// Backbone is nil for style only. Its Layers are zero for the default.
	Backbone *RewardBackbone `json:"backbone,omitempty"`
	Baseline string          `json:"baseline,omitempty"`
}

// PairSource counts the pairs that came from one signal, or without one from a file.
type PairSource struct {
	Signal   *string `json:"signal,omitempty"`
	NumPairs int     `json:"pairs"`
}

// RewardBaseline is the accuracy of something else on a learned reward's pairs.
type RewardBaseline struct {
	Name     string       `json:"name"`
	Accuracy rating.Share `json:"accuracy"`
}

// RewardBackbone is a preference.Backbone as a row keeps it.
type RewardBackbone struct {
	Repo         string `json:"repo"`
	Revision     string `json:"revision,omitempty"`
	Subfolder    string `json:"subfolder,omitempty"`
	Layers       int    `json:"layers"`
	Quantization string `json:"quantization"`
}
