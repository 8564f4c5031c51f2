// Package gpu finds the memory that engines can run in, estimates how much of it an engine needs,
// and decides where the engine goes. Without a card, the machine's RAM is the one device.
package gpu

import "strings"

const mib = 1 << 20

// Vendor is the maker of a card. It is empty for RAM.
type Vendor string

// The vendors whose cards can be found.
const (
	NVIDIA Vendor = "NVIDIA"
	AMD    Vendor = "AMD"
)

// Device is a card, a MIG slice of one, or the machine's RAM. Sizes are in bytes.
type Device struct {
	// ID stays the same when indexes move: a card's UUID, or "ram".
	ID     string
	Name   string
	Vendor Vendor
	Total  int64
	// Free is what the driver or the kernel said at the last reading.
	Free int64
	// Reserve is never handed out. It absorbs errors of the estimate and the needs of other programs.
	Reserve int64
	// Limit is the operator's cap on all engines of this device together. Zero means none.
	Limit int64
	// Selector names the card in its vendor's visibility variable.
	Selector string
	// Slice is set for a MIG slice, which one process cannot use together with another device.
	Slice bool
}

// Capacity is the most that engines can have of the device.
func (d Device) Capacity() int64 {
	capacity := max(0, d.Total-d.Reserve)
	if d.Limit > 0 {
		return min(capacity, d.Limit)
	}
	return capacity
}

// defaultReserve is a twentieth of a device, within 256 MiB and 2 GiB.
func defaultReserve(total int64) int64 { return min(max(total/20, 256*mib), 2048*mib) }

// Share is the memory that an engine holds on one device.
type Share struct {
	Device Device
	Bytes  int64
}

// Environment returns the variables that show a process these devices, in this order, and no other card.
func Environment(shares []Share) []string {
	if len(shares) == 0 || shares[0].Device.Vendor == "" {
		return []string{"CUDA_VISIBLE_DEVICES=", "ROCR_VISIBLE_DEVICES="}
	}
	selectors := make([]string, len(shares))
	for i, share := range shares {
		selectors[i] = share.Device.Selector
	}
	if shares[0].Device.Vendor == AMD {
		// HIP's own filters would apply on top of this one.
		return []string{"ROCR_VISIBLE_DEVICES=" + strings.Join(selectors, ",")}
	}
	return []string{"CUDA_DEVICE_ORDER=PCI_BUS_ID", "CUDA_VISIBLE_DEVICES=" + strings.Join(selectors, ",")}
}
