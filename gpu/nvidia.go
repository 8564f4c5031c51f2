package gpu

import (
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

const nvidiaQuery = "--query-gpu=index,uuid,name,memory.total,memory.free,mig.mode.current"

var (
	listedCard  = regexp.MustCompile(`^GPU \d+:.*\(UUID: (\S+)\)`)
	listedSlice = regexp.MustCompile(`^\s+MIG (\S*?(\d+)gb\S*)\s+Device\s+\d+: \(UUID: (\S+)\)`)
)

type nvidiaCard struct {
	Device
	// index is nvidia-smi's, and cudaIndex is what CUDA_VISIBLE_DEVICES means by a number.
	index, cudaIndex string
	// parent is the UUID of the card itself, also for a slice.
	parent string
	mig    bool
}

func (p Probe) nvidia(ctx context.Context) ([]Device, error) {
	output, err := p.run(ctx, "nvidia-smi", nvidiaQuery, "--format=csv")
	if err != nil {
		return nil, unlessMissing(err)
	}
	cards, err := parseNVIDIA(output)
	if err != nil {
		return nil, err
	}
	if err := p.numberAsCUDA(cards); err != nil {
		return nil, err
	}
	cards, err = p.replaceSliced(ctx, cards)
	cards, _ = visible(p, "CUDA_VISIBLE_DEVICES", cards, func(i int, entry string) bool {
		card := cards[i]
		return entry == card.cudaIndex || (len(entry) > len("GPU-") && (strings.HasPrefix(card.ID, entry) || strings.HasPrefix(card.parent, entry)))
	})
	var devices []Device
	for _, card := range cards {
		if card.Total > 0 {
			devices = append(devices, card.Device)
		} else {
			err = errors.Join(err, fmt.Errorf("nvidia-smi does not report the memory of GPU %s (%s), so it is not used", card.index, card.Name))
		}
	}
	return devices, err
}

// parseNVIDIA goes by the header's names, so any set and order of columns will do.
func parseNVIDIA(output []byte) ([]nvidiaCard, error) {
	reader := csv.NewReader(bytes.NewReader(output))
	reader.TrimLeadingSpace, reader.LazyQuotes, reader.FieldsPerRecord = true, true, -1
	rows, err := reader.ReadAll()
	if err != nil {
		return nil, fmt.Errorf("read the output of nvidia-smi: %w", err)
	}
	var header []string
	var cards []nvidiaCard
	for _, row := range rows {
		if len(row) < 4 {
			continue // A warning among the rows.
		}
		if header == nil {
			header = row
			continue
		}
		cell := map[string]string{}
		for i := range min(len(row), len(header)) {
			name, _, _ := strings.Cut(header[i], " [")
			cell[name] = strings.TrimSpace(row[i])
		}
		cards = append(cards, newNVIDIACard(cell))
	}
	if header == nil {
		return nil, fmt.Errorf("nvidia-smi printed no table: %.200q", output)
	}
	return cards, nil
}

func newNVIDIACard(cell map[string]string) nvidiaCard {
	device := Device{ID: cell["uuid"], Selector: cell["uuid"], Name: cell["name"], Vendor: NVIDIA}
	if !strings.HasPrefix(device.ID, "GPU-") {
		device.ID, device.Selector = "nvidia-"+cell["index"], cell["index"]
	}
	device.Total, _ = parseMiB(cell["memory.total"])
	var known bool
	if device.Free, known = parseMiB(cell["memory.free"]); !known {
		device.Free = device.Total
	}
	return nvidiaCard{Device: device, index: cell["index"], cudaIndex: cell["index"], parent: device.ID, mig: cell["mig.mode.current"] == "Enabled"}
}

func parseMiB(cell string) (int64, bool) {
	n, err := strconv.ParseInt(strings.TrimSuffix(cell, " MiB"), 10, 32)
	if err != nil || n < 0 {
		return 0, false
	}
	return n * mib, true
}

// replaceSliced puts its slices in the place of each card in MIG mode, whose own figures describe
// memory that no process can have.
func (p Probe) replaceSliced(ctx context.Context, cards []nvidiaCard) (usable []nvidiaCard, problems error) {
	var listing []byte
	for _, card := range cards {
		if !card.mig {
			usable = append(usable, card)
			continue
		}
		var err error
		if listing == nil {
			listing, err = p.run(ctx, "nvidia-smi", "-L")
		}
		found := parseSlices(listing, card)
		if len(found) == 0 {
			problems = errors.Join(problems, err, fmt.Errorf("GPU %s (%s) is in MIG mode and shows no slice, so it is not used", card.index, card.Name))
		}
		usable = append(usable, found...)
	}
	return usable, problems
}

// parseSlices sizes a slice by its profile's name. That is rounded up (an H100's 1g.10gb has
// 9.75 GiB), so it is read as decimal gigabytes.
func parseSlices(listing []byte, card nvidiaCard) (found []nvidiaCard) {
	var parent string
	for line := range strings.Lines(string(listing)) {
		if match := listedCard.FindStringSubmatch(line); match != nil {
			parent = match[1]
		} else if match := listedSlice.FindStringSubmatch(line); match != nil && parent == card.parent {
			gigabytes, _ := strconv.ParseInt(match[2], 10, 16)
			slice := card
			slice.Device = Device{
				ID: match[3], Selector: match[3], Name: card.Name + " MIG " + match[1], Vendor: NVIDIA,
				Total: gigabytes * 1e9, Free: gigabytes * 1e9, Slice: true,
			}
			found = append(found, slice)
		}
	}
	return found
}
