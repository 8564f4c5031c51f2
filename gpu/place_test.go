package gpu

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tiltyard/tiltyard/internal/fault"
)

// card has a capacity of 100.
func card(id string, free int64) Device {
	return Device{ID: id, Vendor: NVIDIA, Total: 110, Free: free + 10, Reserve: 10}
}

func on(id, name string, bytes int64, state State, used int64) Resident {
	return Resident{Name: name, State: state, LastUsed: time.Unix(used, 0), Shares: []Share{{Device: Device{ID: id}, Bytes: bytes}}}
}

func needing(total int64) Need { return Need{Weights: total - 4, Work: 4, Layer: 1} }

func TestPlace(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		ledger        Ledger
		need          int64
		shares        map[string]int64
		unload, drain []string
		wait          string
	}{
		"the emptiest card": {
			ledger: Ledger{Devices: []Device{card("a", 60), card("b", 90)}}, need: 50, shares: map[string]int64{"b": 50},
		},
		"a split in proportion, across as few as will do": {
			ledger: Ledger{Devices: []Device{card("a", 45), card("b", 85), card("c", 30)}}, need: 94, shares: map[string]int64{"a": 35, "b": 65},
		},
		"the ledger knows more than the driver": {
			ledger: Ledger{Devices: []Device{card("a", 100)}, Residents: []Resident{on("a", "x", 60, Idle, 1)}},
			need:   50, unload: []string{"x"}, wait: "idle models",
		},
		"a loading engine is not yet in the driver's figure": {
			ledger: Ledger{Devices: []Device{card("a", 60)}, Residents: []Resident{on("a", "x", 30, Loading, 1)}},
			need:   50, drain: []string{"x"}, wait: "finish their requests",
		},
		"least recently used first, and never a busy one if idle ones will do": {
			ledger: Ledger{Devices: []Device{card("a", 0)}, Residents: []Resident{
				on("a", "new", 25, Idle, 4), on("a", "mid", 25, Idle, 3), on("a", "old", 25, Idle, 2), on("a", "busy", 25, Busy, 1),
			}},
			need: 50, unload: []string{"old", "mid"}, wait: "50 B of GPU memory",
		},
		"an engine whose memory would not help stays": {
			ledger: Ledger{Devices: []Device{card("a", 0)}, Residents: []Resident{on("a", "small", 10, Idle, 1), on("a", "large", 90, Idle, 2)}},
			need:   50, unload: []string{"large"}, wait: "idle models",
		},
		"nothing is unloaded until all that is needed is idle": {
			ledger: Ledger{Devices: []Device{card("a", 0)}, Residents: []Resident{on("a", "x", 50, Idle, 1), on("a", "y", 50, Busy, 2)}},
			need:   80, drain: []string{"x", "y"}, wait: "finish their requests",
		},
		"a lagging driver costs no second engine": {
			ledger: Ledger{Devices: []Device{card("a", 0)}, Residents: []Resident{on("a", "x", 50, Gone, 1), on("a", "y", 50, Idle, 2)}},
			need:   50, wait: "idle models",
		},
		"other programs": {
			ledger: Ledger{Devices: []Device{card("a", 20)}, Residents: []Resident{on("a", "x", 20, Idle, 1)}},
			need:   50, wait: "other programs",
		},
		"the cap on engines": {
			ledger: Ledger{Devices: []Device{card("a", 80)}, MaxEngines: 2, Residents: []Resident{on("a", "x", 10, Idle, 2), on("a", "y", 10, Idle, 1)}},
			need:   10, unload: []string{"y"}, wait: "at most 2",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			decision, err := c.ledger.Place(needing(c.need))
			require.NoError(t, err)
			require.Len(t, decision.Shares, len(c.shares))
			for _, share := range decision.Shares {
				assert.Equal(t, c.shares[share.Device.ID], share.Bytes)
			}
			assert.Equal(t, c.unload, decision.Unload)
			assert.Equal(t, c.drain, decision.Drain)
			assert.Contains(t, decision.Wait, c.wait)
			assert.Equal(t, c.wait == "other programs", decision.Outside)
		})
	}
}

func TestWhatCanNeverFit(t *testing.T) {
	t.Parallel()
	ledger := Ledger{Devices: []Device{card("a", 0), card("b", 0)}}
	require.NoError(t, ledger.CheckFit(needing(194)))
	_, err := ledger.Place(needing(195))
	require.True(t, fault.Is(err, fault.ModelTooLarge))
	assert.Contains(t, err.Error(), "195 B of GPU memory")

	ledger.Devices[0].Slice, ledger.Devices[1].Slice = true, true
	require.NoError(t, ledger.CheckFit(needing(100)))
	require.Error(t, ledger.CheckFit(needing(101)), "slices cannot be combined")
}

func TestFollowingDecisionsNeverOvercommits(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		ledger := Ledger{MaxEngines: rapid.IntRange(0, 4).Draw(t, "cap")}
		for i := range rapid.IntRange(1, 3).Draw(t, "cards") {
			ledger.Devices = append(ledger.Devices, card(fmt.Sprint(i), 100))
		}
		for i, total := range rapid.SliceOf(rapid.Int64Range(5, 250)).Draw(t, "needs") {
			need := needing(total)
			decision, err := ledger.Place(need)
			if err != nil {
				continue
			}
			ledger.Residents = slices.DeleteFunc(ledger.Residents, func(r Resident) bool { return slices.Contains(decision.Unload, r.Name) })
			decision, _ = ledger.Place(need)
			require.NotEmpty(t, decision.Shares, "unloading made room")
			var placed int64
			for _, part := range need.Split(decision.Shares) {
				placed += part
			}
			require.InDelta(t, need.Weights, placed, float64(len(decision.Shares)))
			ledger.Residents = append(ledger.Residents, Resident{Name: fmt.Sprint(i), State: Idle, LastUsed: time.Unix(int64(i), 0), Shares: decision.Shares})
			for _, d := range ledger.Devices {
				require.LessOrEqual(t, ledger.Held(d), d.Capacity())
			}
			require.True(t, ledger.MaxEngines == 0 || len(ledger.Residents) <= ledger.MaxEngines)
		}
	})
}
