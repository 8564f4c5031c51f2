package gpu

import "time"

// State is what an engine in the ledger is doing.
type State int

// The states, in the order in which engines give way.
const (
	// Gone has exited, but the driver may not yet show its memory as free.
	Gone State = iota
	// Leaving is being stopped.
	Leaving
	// Idle is loaded and unused.
	Idle
	// Busy is answering requests.
	Busy
	// Loading has its memory promised, but the driver may not yet show it as used.
	Loading
)

// Resident is an engine that holds memory.
type Resident struct {
	Name     string
	State    State
	LastUsed time.Time
	Shares   []Share
}

// On returns the bytes that the engine holds on a device.
func (r Resident) On(d Device) int64 {
	for _, share := range r.Shares {
		if share.Device.ID == d.ID {
			return share.Bytes
		}
	}
	return 0
}

// Ledger is the devices with the engines on them. It is a plain value, and its methods change nothing.
type Ledger struct {
	Devices   []Device
	Residents []Resident
	// MaxEngines caps the loaded engines. Zero leaves only the limit of memory.
	MaxEngines int
}

// Held returns the bytes of a device that engines hold.
func (l Ledger) Held(d Device) (bytes int64) {
	for _, r := range l.Residents {
		if r.State != Gone {
			bytes += r.On(d)
		}
	}
	return bytes
}

// Available returns what a new engine can have of a device: the smaller of the driver's word and the
// ledger's, less the reserve.
func (l Ledger) Available(d Device) int64 { return l.availableWithout(d, nil) }

// availableWithout is Available once the residents at the marked indexes have left.
func (l Ledger) availableWithout(d Device, out map[int]bool) int64 {
	byLedger, byDriver := d.Capacity(), d.Free-d.Reserve
	for i, r := range l.Residents {
		switch {
		case out[i] && r.State != Loading:
			byDriver += r.On(d)
		case out[i] || r.State == Gone:
		case r.State == Loading:
			byLedger, byDriver = byLedger-r.On(d), byDriver-r.On(d)
		default:
			byLedger -= r.On(d)
		}
	}
	return max(0, min(byLedger, byDriver))
}

func (l Ledger) fullWithout(out map[int]bool) bool {
	loaded := 0
	for i, r := range l.Residents {
		if r.State != Gone && !out[i] {
			loaded++
		}
	}
	return l.MaxEngines > 0 && loaded >= l.MaxEngines
}

func (l Ledger) memoryName() string {
	if len(l.Devices) > 0 && l.Devices[0].Vendor != "" {
		return "GPU memory"
	}
	return "memory"
}
