package terminal

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tiltyard/tiltyard/internal/client"
)

func TestBarsLeaveOneLineForEachStage(t *testing.T) {
	t.Parallel()
	var screen strings.Builder
	b, start := &bars{out: &screen}, time.Now()
	event := func(kind client.RunEventKind, stage client.StageName, e client.Event) string {
		screen.Reset()
		e.Kind, e.Stage, e.At = kind, &stage, start
		start = start.Add(time.Second)
		b.Event(e)
		return screen.String()
	}
	event(client.RunEventKindStageStarted, client.StageNameDownload, client.Event{})
	event(client.RunEventKindStageStarted, client.StageNameQuantize, client.Event{})

	drawn := event(client.RunEventKindProgress, client.StageNameDownload, client.Event{Progress: &client.EventProgress{Done: 1000 << 20, Total: 2000 << 20, Unit: "bytes"}})
	assert.Regexp(t, "^\r\x1b\\[2A\x1b\\[J  . DOWNLOAD .* █{10}░{11}  50%  1000 MiB of 2.0 GiB\n  . QUANTIZE .*\n$", drawn)

	drawn = event(client.RunEventKindLog, client.StageNameDownload, client.Event{Message: new("from \x1b[2J a repo")})
	assert.Contains(t, drawn, `    from \u001b[2J a repo`+"\n")

	drawn = event(client.RunEventKindStageFinished, client.StageNameDownload, client.Event{Status: new(client.StageStatusSucceeded)})
	assert.Regexp(t, "J  ✓ DOWNLOAD +4.0 s  2.0 GiB\n  . QUANTIZE .*\n$", drawn)
	drawn = event(client.RunEventKindStageFinished, client.StageNameQuantize, client.Event{Status: new(client.StageStatusFailed)})
	assert.Regexp(t, "^\r\x1b\\[1A\x1b\\[J  ✗ QUANTIZE +failed\n$", drawn)
}
