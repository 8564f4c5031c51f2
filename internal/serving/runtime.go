package serving

import (
	"context"

	"github.com/tiltyard/tiltyard/internal/blob"
	"github.com/tiltyard/tiltyard/internal/model"
)

// Runtime runs one engine per Spec. It stores nothing that a Spec cannot bring back, so after a
// restart an engine that it has never heard of is simply asleep. All methods are idempotent.
type Runtime interface {
	// Estimate returns the memory that the engine needs. What can never fit is a
	// fault.ModelTooLarge, returned beside the estimate.
	Estimate(ctx context.Context, spec Spec) (bytes int64, err error)
	// Render describes the service that Deploy would start, for its owner to read. The text holds
	// no key, address or path of the server.
	Render(ctx context.Context, spec Spec) (string, error)
	// Deploy returns once the engine is ready. Whenever it has to wait, it calls waiting with the reason.
	Deploy(ctx context.Context, spec Spec, waiting func(reason string)) error
	// Acquire wakes the engine if need be and keeps it loaded until release is called. A caller
	// that holds one engine must not wait for a second.
	Acquire(ctx context.Context, spec Spec) (engine Engine, release func(), err error)
	// Undeploy returns once the engine and everything that it held are gone. Until the next Deploy,
	// Acquire may refuse that engine with a fault.Unavailable, so that a late request cannot wake it.
	Undeploy(ctx context.Context, name string) error
	// Status reports the engine's present state.
	Status(ctx context.Context, name string) (Status, error)
}

// Cluster is a Runtime whose engines outlive the server, are shared by its replicas, and can be
// changed by others.
type Cluster interface {
	Runtime
	// Apply brings one engine's description up to date, and waits for nothing.
	Apply(ctx context.Context, spec Spec) error
	// Sweep starts or restores the wanted engines and removes this installation's others. It calls wanted
	// after it has looked, so that an engine that is deployed meanwhile is never taken for a stray,
	// and again after it has started any, so that one that is undeployed meanwhile does not come back.
	Sweep(ctx context.Context, wanted func(context.Context) ([]Spec, error)) error
}

// Spec says what an engine serves and how large it is. It is made anew from the artifact and the
// operator's limits; only what Render says of it is stored.
type Spec struct {
	// Name is a DNS label that no other artifact or generation shares.
	Name    string      `json:"name"`
	Weights blob.Object `json:"weights"`
	Model   model.Info  `json:"-"`
	// ContextTokens is the size of the cache that all sequences share.
	ContextTokens int `json:"contextTokens"`
	// Sequences is how many candidates or classifier inputs the engine works on at once.
	Sequences int `json:"sequences"`
	// Replicas matters only to a Cluster.
	Replicas Replicas `json:"replicas,omitzero"`
}

// Replicas bounds the copies of an engine, between which load decides. The zero value is one copy.
type Replicas struct {
	Least int `json:"least"`
	Most  int `json:"most"`
}

// Health is the state of an engine.
type Health string

// The states of an engine.
const (
	Starting  Health = "STARTING"
	Ready     Health = "READY"
	Asleep    Health = "ASLEEP"
	Unhealthy Health = "UNHEALTHY"
)

// Status is an engine's health with its reasons.
type Status struct {
	Health Health
	// Detail says why the engine is waiting or unhealthy.
	Detail string
	// Restarts counts the crashes and hangs that it was brought back from.
	Restarts int
	// Hardware is what it runs on, while it is loaded.
	Hardware Hardware
}

// Hardware describes where an engine runs.
type Hardware struct {
	// GPUs counts the cards by name. It is empty on a CPU.
	GPUs map[string]int `json:"gpus,omitempty"`
	// CPU and Threads name the processor and the thread budget of all engines together.
	CPU     string `json:"cpu,omitempty"`
	Threads int    `json:"threads,omitempty"`
}
