package gpu

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
)

var holdsIndex = regexp.MustCompile(`(^|,)\s*\d`)

// numberAsCUDA gives the cards the numbers that CUDA_VISIBLE_DEVICES means. nvidia-smi counts along the PCI
// bus. CUDA by default counts the fastest card first, and only equal ones along the bus. To guess would put
// engines on a card that the operator has kept for something else.
func (p Probe) numberAsCUDA(cards []nvidiaCard) error {
	list, _ := p.lookupEnv("CUDA_VISIBLE_DEVICES")
	order, _ := p.lookupEnv("CUDA_DEVICE_ORDER")
	mixed := slices.ContainsFunc(cards, func(card nvidiaCard) bool { return card.Name != cards[0].Name })
	if !mixed || order == "PCI_BUS_ID" || !holdsIndex.MatchString(list) {
		return nil
	}
	if err := p.renumber(cards); err != nil {
		return fmt.Errorf("CUDA_VISIBLE_DEVICES=%s numbers GPUs of several kinds in CUDA's own order, which is not known (%w), so none is used. "+
			"Set CUDA_DEVICE_ORDER=PCI_BUS_ID for the numbers of nvidia-smi, or give UUIDs", list, err)
	}
	return nil
}

func (p Probe) renumber(cards []nvidiaCard) error {
	if p.CUDAOrder == nil {
		return errors.New("no CUDA program was asked")
	}
	names, err := p.CUDAOrder()
	if err != nil {
		return err
	}
	names = slices.Clone(names)
	for i, card := range cards {
		at := slices.Index(names, card.Name)
		if at < 0 {
			return fmt.Errorf("CUDA does not list GPU %s, %s", card.index, card.Name)
		}
		cards[i].cudaIndex, names[at] = strconv.Itoa(at), ""
	}
	return nil
}
