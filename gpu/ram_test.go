package gpu

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRAMWithinControlGroups(t *testing.T) {
	t.Parallel()
	for name, files := range map[string]map[string]string{
		"version 2, limited by an ancestor": {
			"proc/self/cgroup":               "0::/a/b\n",
			"sys/fs/cgroup/a/b/memory.max":   "max\n",
			"sys/fs/cgroup/a/memory.max":     "1000\n",
			"sys/fs/cgroup/a/memory.current": "700\n",
			"sys/fs/cgroup/a/memory.stat":    "anon 400\ninactive_file 200\nactive_file 100\n",
		},
		"version 1, mounted as a container's root": {
			"proc/self/cgroup":                           "5:cpu:/\n4:memory:/docker/1f\n0::/\n",
			"sys/fs/cgroup/memory/memory.limit_in_bytes": "1000\n",
			"sys/fs/cgroup/memory/memory.usage_in_bytes": "700\n",
			"sys/fs/cgroup/memory/memory.stat":           "inactive_file 1\ntotal_inactive_file 300\n",
		},
	} {
		root := fstest.MapFS{}
		for file, content := range files {
			root[file] = &fstest.MapFile{Data: []byte(content)}
		}
		ram, err := Probe{Root: root}.RAM(t.Context())
		require.NoError(t, err)
		assert.Equal(t, [2]int64{1000, 600}, [2]int64{ram.Total, ram.Free}, name)
	}
}

func TestRAMOfThisMachine(t *testing.T) {
	t.Parallel()
	ram, err := Probe{}.RAM(t.Context())
	require.NoError(t, err)
	assert.Positive(t, ram.Capacity())
	assert.LessOrEqual(t, ram.Free, ram.Total)
	ram.Limit = 5
	assert.EqualValues(t, 5, ram.Capacity())
}
