package gpu

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/tiltyard/tiltyard/internal/fault"
)

// Decision says what to do about an engine that wants to load. Either Shares or Wait is set.
type Decision struct {
	// Shares is where the engine goes now.
	Shares []Share
	// Wait is the reason to wait, as a sentence that names no other engine.
	Wait string
	// Unload names the idle engines to stop now, least recently used first.
	Unload []string
	// Drain names the engines that are to give way, some of which are still in use. They must take no
	// new work, or the wait may never end.
	Drain []string
	// Outside is set when only other programs can free enough, so that others need not queue behind this engine.
	Outside bool
}

// CheckFit returns a fault.ModelTooLarge if the need exceeds the devices even when they are empty.
func (l Ledger) CheckFit(need Need) error {
	if arrange(need, l.Devices, Device.Capacity) != nil {
		return nil
	}
	var most, together int64
	for _, d := range l.Devices {
		if most = max(most, d.Capacity()); !d.Slice {
			together += d.Capacity()
		}
	}
	message := fmt.Sprintf("The model needs %s of %s (%s of weights, %s of cache), but engines can have at most %s",
		bytesText(need.Total()), l.memoryName(), bytesText(need.Weights), bytesText(need.Cache), bytesText(max(most, together)))
	if together > most {
		message += fmt.Sprintf(", less %s for each further card", bytesText(need.Work+need.Layer))
	}
	return fault.New(fault.ModelTooLarge, "%s.", message).
		WithHint("Choose a smaller model or quantization, or ask the operator for more memory or a smaller context.")
}

// Place decides where an engine goes: on one device if one has room, else split across as few cards as
// will do. Failing both, it picks the engines that give way, idle before busy and least recently used first.
func (l Ledger) Place(need Need) (Decision, error) {
	if err := l.CheckFit(need); err != nil {
		return Decision{}, err
	}
	if shares := l.fitWithout(need, nil); shares != nil {
		return Decision{Shares: shares}, nil
	}
	size := bytesText(need.Total()) + " of " + l.memoryName()
	victims, found := l.victims(need)
	if !found {
		return Decision{Wait: "Waiting for " + size + ", which other programs are using.", Outside: true}, nil
	}
	var names []string
	inUse := false
	for _, victim := range victims {
		names, inUse = append(names, victim.Name), inUse || victim.State != Idle
	}
	if l.fullWithout(nil) {
		size = fmt.Sprintf("a place among the loaded engines (at most %d)", l.MaxEngines)
	}
	if inUse {
		return Decision{Wait: "Waiting for " + size + " until other models finish their requests.", Drain: names}, nil
	}
	return Decision{Wait: "Waiting for " + size + " while idle models are unloaded.", Unload: names}, nil
}

// victims returns the engines that must give way beside those that are already going.
func (l Ledger) victims(need Need) (victims []Resident, found bool) {
	order, out := make([]int, len(l.Residents)), map[int]bool{}
	for i := range order {
		order[i], out[i] = i, true
	}
	if l.fitWithout(need, out) == nil {
		return nil, false
	}
	slices.SortFunc(order, func(i, j int) int {
		a, b := l.Residents[i], l.Residents[j]
		return cmp.Or(cmp.Compare(a.State, b.State), a.LastUsed.Compare(b.LastUsed), cmp.Compare(a.Name, b.Name))
	})
	// Starting from empty devices, keep every engine that can stay, the most deserving first.
	for _, i := range slices.Backward(order) {
		if l.Residents[i].State <= Leaving {
			break
		}
		if out[i] = false; l.fitWithout(need, out) == nil {
			out[i], victims = true, append(victims, l.Residents[i])
		}
	}
	slices.Reverse(victims)
	return victims, true
}

func (l Ledger) fitWithout(need Need, out map[int]bool) []Share {
	if l.fullWithout(out) {
		return nil
	}
	return arrange(need, l.Devices, func(d Device) int64 { return l.availableWithout(d, out) })
}

// arrange takes the emptiest devices first, so that the two sides of a battle tend to get a card each.
func arrange(need Need, devices []Device, room func(Device) int64) []Share {
	devices = slices.Clone(devices)
	slices.SortStableFunc(devices, func(a, b Device) int { return cmp.Compare(room(b), room(a)) })
	if len(devices) > 0 && room(devices[0]) >= need.Total() {
		return []Share{{Device: devices[0], Bytes: need.Total()}}
	}
	overhead, layers := need.Work+need.Layer, need.Weights+need.Cache
	var shares []Share
	var usable int64
	for _, d := range devices {
		if usable < layers && !d.Slice && room(d) > overhead {
			shares, usable = append(shares, Share{Device: d, Bytes: room(d) - overhead}), usable+room(d)-overhead
		}
	}
	if usable < layers {
		return nil
	}
	for i := range shares {
		shares[i].Bytes = overhead + int64(float64(shares[i].Bytes)*(float64(layers)/float64(usable)))
	}
	return shares
}

// Split returns the bytes of weights and cache that go to each share of an engine with this need.
func (n Need) Split(shares []Share) []int64 {
	if len(shares) == 1 {
		return []int64{n.Weights + n.Cache}
	}
	parts := make([]int64, len(shares))
	for i, share := range shares {
		parts[i] = share.Bytes - n.Work - n.Layer
	}
	return parts
}

func bytesText(n int64) string { return humanize.IBytes(uint64(max(0, n))) }
