package enginelog

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTailShowsTheCauseAndNothingOfTheServer(t *testing.T) {
	t.Parallel()
	end := NewTail("/srv/my data/a/weights.gguf", "SECRET")
	fmt.Fprint(end, strings.Repeat("noise\n", 1000), strings.Repeat("x", 1<<20), "\n")
	fmt.Fprint(end, "cannot open '/srv/my data/a/weights.gguf' with key SEC", "RET\r\n\n")
	fmt.Fprint(end, "\x1b[31mhttp://127.0.0.1:4000/v1\x1b[0m, 10.0.0.7:80, [::1]:80, port: 4000\n")
	fmt.Fprint(end, "/home/build/ggml/ggml.c:12: GGML_ASSERT(a/b > 0) failed\nSIGABRT: abort\nPC=0x7f m=0\n", strings.Repeat("rax 0x0\n", 30))
	shown, raw := end.Texts()
	assert.Equal(t, []string{
		"noise", strings.Repeat("x", shownRunes), "cannot open 'model.gguf' with key [key]", "[address] [address], [address], [address]",
		"ggml.c:12: GGML_ASSERT(a/b > 0) failed", "SIGABRT: abort",
	}, strings.Split(shown, " | "))
	assert.Contains(t, raw, "/srv/my data")
	assert.NotContains(t, raw, "SECRET")
}
