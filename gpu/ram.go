package gpu

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/shirou/gopsutil/v4/mem"
)

// RAM returns the machine's memory, within the limits of the control groups that the process is in.
func (p Probe) RAM(ctx context.Context) (Device, error) {
	machine, err := mem.VirtualMemoryWithContext(ctx)
	if err != nil {
		return Device{}, fmt.Errorf("read the machine's memory: %w", err)
	}
	ram := Device{ID: "ram", Name: "System memory", Total: int64(machine.Total), Free: int64(machine.Available)}
	root := p.Root
	if root == nil {
		root = os.DirFS("/")
	}
	// Where there are no control groups, as on macOS, there is no such file.
	groups, _ := fs.ReadFile(root, "proc/self/cgroup")
	for line := range strings.Lines(string(groups)) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		switch {
		case len(fields) < 3:
		case fields[1] == "":
			cgroup{root, "sys/fs/cgroup", "memory.max", "memory.current", ""}.confine(&ram, fields[2])
		case slices.Contains(strings.Split(fields[1], ","), "memory"):
			cgroup{root, "sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"}.confine(&ram, fields[2])
		}
	}
	ram.Reserve = defaultReserve(ram.Total)
	return ram, nil
}

// cgroup names the files of one version of control groups.
type cgroup struct {
	root                            fs.FS
	mount, limit, usage, statPrefix string
}

// confine applies the limits of a group and all its ancestors. In a container the group is often
// mounted as the root, where the climb ends.
func (c cgroup) confine(ram *Device, group string) {
	for group = path.Clean("/" + group); ; group = path.Dir(group) {
		dir := path.Join(c.mount, group)
		if limit := c.number(dir, c.limit, ""); limit > 0 {
			// The page cache is charged to the group, but given up on demand.
			cache := c.number(dir, "memory.stat", c.statPrefix+"inactive_file ") + c.number(dir, "memory.stat", c.statPrefix+"active_file ")
			used := max(0, c.number(dir, c.usage, "")-cache)
			ram.Total, ram.Free = min(ram.Total, limit), min(ram.Free, max(0, limit-used))
		}
		if group == "/" {
			return
		}
	}
}

// number returns what follows prefix on a line of a file, or zero: "max" is no limit.
func (c cgroup) number(dir, file, prefix string) int64 {
	content, _ := fs.ReadFile(c.root, path.Join(dir, file))
	for line := range strings.Lines(string(content)) {
		if rest, ok := strings.CutPrefix(line, prefix); ok {
			n, _ := strconv.ParseInt(strings.TrimSpace(rest), 10, 64)
			return n
		}
	}
	return 0
}
