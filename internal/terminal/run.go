package terminal

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tiltyard/tiltyard/internal/client"
)

// RunView shows a run's events as they come. It must be closed before anything else is printed.
type RunView interface {
	client.Observer
	Close()
}

// NewRunView draws progress bars on a terminal, and prints plain lines anywhere else.
// Both leave out log entries of more than one line, such as manifests.
func NewRunView(w io.Writer) RunView {
	if canDraw(w) {
		return newBars(w)
	}
	return &lines{out: w, layout: time.TimeOnly, brief: true, shown: map[client.StageName]int{}}
}

// NewLogView prints the whole log in plain lines.
func NewLogView(w io.Writer) RunView {
	return &lines{out: w, layout: time.DateTime, shown: map[client.StageName]int{}}
}

// stageWidth is that of the longest name, DELETE_ARTIFACTS.
const stageWidth = 16

type lines struct {
	out    io.Writer
	layout string
	brief  bool
	// shown has the last fifth of each stage's progress that has got a line.
	shown map[client.StageName]int
}

func (l *lines) Event(e client.Event) {
	stage, text := Or(e.Stage, "run"), Or(e.Message, "")
	switch e.Kind {
	case client.RunEventKindRunStarted, client.RunEventKindStageStarted:
		text, l.shown[stage] = "started", 0
	case client.RunEventKindStageFinished, client.RunEventKindRunFinished:
		text = strings.TrimSuffix(strings.ToLower(string(Or(e.Status, "")))+": "+text, ": ")
	case client.RunEventKindProgress:
		fifth := int(5 * share(e.Progress))
		if fifth <= l.shown[stage] {
			return
		}
		text, l.shown[stage] = fmt.Sprintf("%.0f%%, %s", 100*share(e.Progress), amount(e.Progress)), fifth
	default:
		if l.brief && strings.Contains(text, "\n") {
			return
		}
	}
	fmt.Fprintf(l.out, "%s  %-*s  %s\n", e.At.Local().Format(l.layout), stageWidth, Line(string(stage)), Indented(strings.TrimRight(text, "\n"), 4))
}

func (l *lines) Lost(cause error) { fmt.Fprintln(l.out, lostNotice(cause)) }
func (l *lines) Close()           {}

func lostNotice(cause error) string { return "Connecting again, since " + Line(cause.Error()) }

func share(p *client.EventProgress) float64 {
	if p == nil || p.Total <= 0 {
		return 0
	}
	return min(1, max(0, p.Done/p.Total))
}

func amount(p *client.EventProgress) string {
	return count(p.Done, p.Unit) + " of " + total(p)
}

func total(p *client.EventProgress) string {
	if p.Unit == "bytes" {
		return count(p.Total, p.Unit)
	}
	return count(p.Total, p.Unit) + " " + Line(p.Unit)
}

func count(n float64, unit string) string {
	if unit == "bytes" {
		return humanize.IBytes(uint64(n))
	}
	return humanize.Comma(int64(n))
}
