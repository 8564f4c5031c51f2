package gpu

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// amdCard gathers what amd-smi's three commands say of a card.
type amdCard struct {
	Index int    `json:"gpu"`
	UUID  string `json:"uuid"`
	// Node is the card's place in the kernel's topology, which is the order that ROCm counts in.
	Node any `json:"node_id"`
	// Any of these sections, and any value in them, may be "N/A".
	ASIC   any `json:"asic"`
	Memory any `json:"mem_usage"`
}

func (p Probe) amd(ctx context.Context) ([]Device, error) {
	cards, err := p.amdCards(ctx)
	if err != nil {
		return nil, unlessMissing(err)
	}
	all := make([]Device, len(cards))
	for i, card := range cards {
		all[i] = card.device(i)
	}
	shown, _ := visible(p, "ROCR_VISIBLE_DEVICES", all, func(i int, entry string) bool {
		return entry == strconv.Itoa(i) || cards[i].hasSerial(entry)
	})
	// HIP's filter counts within what ROCr shows, and goes by CUDA's name when it has no value of its own.
	byPlace := func(i int, entry string) bool { return entry == strconv.Itoa(i) }
	shown, set := visible(p, "HIP_VISIBLE_DEVICES", shown, byPlace)
	if !set {
		shown, _ = visible(p, "CUDA_VISIBLE_DEVICES", shown, byPlace)
	}
	// An APU's share of the RAM may be the largest device, and would draw every engine to the slowest.
	integrated := func(d Device) bool { return cards[slices.Index(all, d)].integrated() }
	if slices.ContainsFunc(shown, func(d Device) bool { return d.Total > 0 && !integrated(d) }) {
		shown = slices.DeleteFunc(slices.Clone(shown), integrated)
	}
	shown = slices.DeleteFunc(shown, func(d Device) bool {
		if d.Total <= 0 {
			err = errors.Join(err, fmt.Errorf("amd-smi does not report the memory of %s, so it is not used", d.Name))
		}
		return d.Total <= 0
	})
	return shown, err
}

// amdCards returns the cards in ROCm's order.
func (p Probe) amdCards(ctx context.Context) ([]*amdCard, error) {
	byIndex := map[int]*amdCard{}
	for _, args := range [][]string{{"list", "--json"}, {"static", "--asic", "--json"}, {"metric", "--mem-usage", "--json"}} {
		output, err := p.run(ctx, "amd-smi", args...)
		if err != nil {
			return nil, err
		}
		if err := mergeAMD(byIndex, output); err != nil {
			return nil, fmt.Errorf("read the output of amd-smi %s: %w", args[0], err)
		}
	}
	return slices.SortedFunc(maps.Values(byIndex), func(a, b *amdCard) int {
		nodeA, _ := a.Node.(float64)
		nodeB, _ := b.Node.(float64)
		return cmp.Or(cmp.Compare(nodeA, nodeB), cmp.Compare(a.Index, b.Index))
	}), nil
}

// mergeAMD reads a bare array, or since version 26 one under gpu_data.
func mergeAMD(byIndex map[int]*amdCard, output []byte) error {
	var wrapped struct {
		Entries []json.RawMessage `json:"gpu_data"`
	}
	output, err := firstJSON(output)
	if err != nil {
		return err
	}
	if json.Unmarshal(output, &wrapped.Entries) != nil {
		if err := json.Unmarshal(output, &wrapped); err != nil {
			return err
		}
	}
	for _, entry := range wrapped.Entries {
		card := &amdCard{}
		if err := json.Unmarshal(entry, card); err != nil {
			return err
		}
		if known := byIndex[card.Index]; known == nil {
			byIndex[card.Index] = card
		} else if err := json.Unmarshal(entry, known); err != nil {
			return err
		}
	}
	return nil
}

// firstJSON passes over the warnings that amd-smi prints on its standard output, such as that of missing groups.
func firstJSON(output []byte) (json.RawMessage, error) {
	rest := output
	for line := range bytes.Lines(output) {
		var value json.RawMessage
		// An indented line is only a part of a document.
		if (line[0] == '[' || line[0] == '{') && json.NewDecoder(bytes.NewReader(rest)).Decode(&value) == nil {
			return value, nil
		}
		rest = rest[len(line):]
	}
	return nil, fmt.Errorf("it holds no JSON: %.200q", output)
}

// integrated reports whether the card is an APU. Newer tools have the driver's flag. Without it, the few
// hundred MiB that the firmware sets aside tell: ROCm supports no card of its own with so little.
func (c *amdCard) integrated() bool {
	const fusionFlag, mostSetAside = 1, 2 << 30
	if flags, known := member(c.ASIC, "flags").(float64); known {
		return int64(flags)&fusionFlag != 0
	}
	vram, known := amdBytes(member(c.Memory, "total_vram"))
	return known && vram <= mostSetAside
}

// pool names the memory that ROCm computes in. On an APU that is the larger of the VRAM and the RAM that the driver maps.
func (c *amdCard) pool() string {
	vram, _ := amdBytes(member(c.Memory, "total_vram"))
	gtt, _ := amdBytes(member(c.Memory, "total_gtt"))
	if c.integrated() && gtt > vram {
		return "gtt"
	}
	return "vram"
}

func (c *amdCard) device(place int) Device {
	device := Device{ID: c.UUID, Name: "AMD GPU", Vendor: AMD, Selector: strconv.Itoa(place)}
	if c.UUID == "" || c.UUID == "N/A" {
		device.ID = "amd"
	}
	device.ID += "#" + strconv.Itoa(c.Index) // The partitions of one card may share its UUID.
	if name, _ := member(c.ASIC, "market_name").(string); name != "" && name != "N/A" {
		device.Name = name
	}
	device.Total, _ = amdBytes(member(c.Memory, "total_"+c.pool()))
	device.Free = device.Total
	if free, known := amdBytes(member(c.Memory, "free_"+c.pool())); known {
		device.Free = free
	}
	return device
}

// hasSerial matches ROCr's form of a UUID, which is "GPU-" and the chip's serial number.
func (c *amdCard) hasSerial(entry string) bool {
	serial, _ := member(c.ASIC, "asic_serial").(string)
	return strings.HasPrefix(serial, "0x") && strings.EqualFold(entry, "GPU-"+serial[2:])
}

func member(section any, name string) any {
	object, _ := section.(map[string]any)
	return object[name]
}

// amdBytes reads a quantity. The tool's "MB" are MiB.
func amdBytes(quantity any) (int64, bool) {
	value, isNumber := member(quantity, "value").(float64)
	unit, _ := member(quantity, "unit").(string)
	scale := map[string]float64{"B": 1, "KB": 1 << 10, "MB": 1 << 20, "GB": 1 << 30}[unit]
	return int64(value * scale), isNumber && scale > 0
}
