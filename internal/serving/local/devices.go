package local

import (
	"context"
	"slices"
	"time"

	"github.com/tiltyard/tiltyard/gpu"
	"github.com/tiltyard/tiltyard/internal/recovery"
)

const (
	// readingLife is how long a reading of the devices may be acted on.
	readingLife = time.Second
	// driverLag is how long a driver may go on showing an exited engine's memory as used.
	driverLag = 10 * time.Second
)

// DeviceUse is a device with the engines on it. Its Free is the driver's or the kernel's word.
type DeviceUse struct {
	gpu.Device
	// Reserved is what the engines hold together, by their estimates.
	Reserved int64
	// Available is what a further engine can have without another being unloaded.
	Available int64
	Engines   []EngineUse
}

// EngineUse is an engine's part of a device.
type EngineUse struct {
	// Name is that of its Spec.
	Name  string
	Bytes int64
	// Requests counts the callers that hold it.
	Requests int
	// PID is zero while it loads.
	PID int
}

// Devices reads the cards that engines run on, or else the machine's RAM.
func (r *Runtime) Devices(ctx context.Context) []DeviceUse {
	devices := r.read(ctx)
	r.mu.Lock()
	defer r.mu.Unlock()
	ledger := r.ledger(devices)
	uses := make([]DeviceUse, len(devices))
	for i, d := range devices {
		uses[i] = DeviceUse{Device: d, Reserved: ledger.Held(d), Available: ledger.Available(d)}
		for _, in := range r.instances {
			use := EngineUse{Name: in.spec.Name, Bytes: in.resident().On(d), Requests: in.leases}
			if in.child != nil {
				use.PID = in.child.PID()
			}
			if use.Bytes > 0 {
				uses[i].Engines = append(uses[i].Engines, use)
			}
		}
	}
	return uses
}

// read returns the devices that were found at the start, with their present free memory. Where a
// tool fails, only the ledger guards the device.
func (r *Runtime) read(ctx context.Context) []gpu.Device {
	seen, err := r.host.read(ctx)
	devices := slices.Clone(r.host.devices)
	for i, d := range devices {
		if at := slices.IndexFunc(seen, func(s gpu.Device) bool { return s.ID == d.ID }); at >= 0 {
			devices[i].Free = seen[at].Free
		} else {
			devices[i].Free = d.Total
			r.cfg.Logger.Warn("cannot read a device's free memory", "device", d.Name, "error", err)
		}
	}
	return devices
}

// reading is the last look at the devices. Taking one may be slow, so it is done outside the lock.
type reading struct {
	devices []gpu.Device
	// at is zero once an engine has loaded or exited since the reading began.
	at       time.Time
	underWay bool
	outdated bool
}

func (g *reading) current(now time.Time) bool { return !g.at.IsZero() && now.Sub(g.at) < readingLife }

func (g *reading) outdate() { g.at, g.outdated = time.Time{}, true }

func (r *Runtime) refreshReading() {
	if r.reading.underWay {
		return
	}
	r.reading.underWay, r.reading.outdated = true, false
	r.running.Go(func() { recovery.Loop(r.ctx, "read the devices", r.takeReading) })
}

func (r *Runtime) takeReading() {
	devices := r.read(r.ctx)
	r.update(func() {
		r.reading.devices, r.reading.underWay = devices, false
		if !r.reading.outdated {
			r.reading.at = time.Now()
		}
	})
}

func (r *Runtime) noteExit(in *instance) {
	r.reading.outdate()
	if r.Vendor() != "" && in.child != nil {
		r.exited = append(r.exited, gpu.Resident{Name: in.spec.Name, State: gpu.Gone, LastUsed: time.Now(), Shares: in.shares})
	}
}

func (r *Runtime) ledger(devices []gpu.Device) gpu.Ledger {
	r.exited = slices.DeleteFunc(r.exited, func(gone gpu.Resident) bool { return time.Since(gone.LastUsed) >= driverLag })
	ledger := gpu.Ledger{Devices: devices, Residents: slices.Clone(r.exited), MaxEngines: r.cfg.MaxEngines}
	for _, in := range r.instances {
		ledger.Residents = append(ledger.Residents, in.resident())
	}
	return ledger
}
