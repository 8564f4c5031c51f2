package record

import "github.com/tiltyard/tiltyard/internal/model/hub"

// RewardDirection says whether a reply should have a reward model's label or lack it.
type RewardDirection string

// The directions.
const (
	Maximize RewardDirection = "MAXIMIZE"
	Minimize RewardDirection = "MINIMIZE"
)

// Reward is a reward model and the way that it is read. An older row has the Ref alone, which means the
// last label, maximized, with no ending.
type Reward struct {
	hub.Ref
	// Base is the pinned model that it is merged into, if it is an adapter.
	Base      *hub.Ref        `json:"base,omitempty"`
	Label     string          `json:"label,omitempty"`
	Direction RewardDirection `json:"direction,omitempty"`
	// Ending follows each reply that it scores.
	Ending string `json:"ending,omitempty"`
	// Learned is the slug of a learned reward. Ref is then its backbone's, or empty, and nothing else is set.
	Learned string `json:"learned,omitempty"`
}
