package terminal

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tiltyard/tiltyard/internal/client"
)

// bars keeps a line for each running stage below all that has been printed for good.
type bars struct {
	out   io.Writer
	style Style
	stop  chan struct{}
	timer sync.WaitGroup

	mu      sync.Mutex
	running []*bar
	// drawn counts the lines that the next drawing replaces.
	drawn int
}

type bar struct {
	stage client.StageName
	// started is by the server's clock, and seen by ours.
	started, seen time.Time
	progress      *client.EventProgress
}

const frame = 100 * time.Millisecond

var spinner = []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")

func newBars(w io.Writer) *bars {
	b := &bars{out: w, style: StyleOf(w), stop: make(chan struct{})}
	b.timer.Go(func() {
		for ticks := time.Tick(frame); ; {
			select {
			case <-ticks:
				b.update(func() string { return "" })
			case <-b.stop:
				return
			}
		}
	})
	return b
}

func (b *bars) Close() {
	close(b.stop)
	b.timer.Wait()
	b.update(func() string {
		b.running = nil
		return ""
	})
}

func (b *bars) Lost(cause error) {
	b.update(func() string { return "    " + b.style.Faint(lostNotice(cause)) + "\n" })
}

func (b *bars) Event(e client.Event) { b.update(func() string { return b.apply(e) }) }

// apply returns the lines that the event leaves for good.
func (b *bars) apply(e client.Event) string {
	stage, message := Or(e.Stage, ""), Or(e.Message, "")
	at := slices.IndexFunc(b.running, func(r *bar) bool { return r.stage == stage })
	switch {
	case e.Kind == client.RunEventKindStageStarted && at < 0:
		b.running = append(b.running, &bar{stage: stage, started: e.At, seen: time.Now()})
	case e.Kind == client.RunEventKindProgress && at >= 0:
		b.running[at].progress = e.Progress
	case e.Kind == client.RunEventKindLog && !strings.Contains(message, "\n"):
		return "    " + b.style.Faint(wrap(message, 4, widthOf(b.out))) + "\n"
	case e.Kind == client.RunEventKindStageFinished:
		ended := &bar{stage: stage, started: e.At}
		if at >= 0 {
			ended, b.running = b.running[at], slices.Delete(slices.Clone(b.running), at, at+1)
		}
		return b.result(ended, e) + "\n"
	}
	return ""
}

func (b *bars) result(r *bar, e client.Event) string {
	status, message := Or(e.Status, ""), Line(Or(e.Message, ""))
	name := fmt.Sprintf("%-*s", stageWidth, Line(string(r.stage)))
	switch status {
	case client.StageStatusSucceeded:
		if message == "" && r.progress != nil {
			message = total(r.progress)
		}
		return strings.TrimRight(fmt.Sprintf("  %s %s %6.1f s  %s", b.style.Good("✓"), name, e.At.Sub(r.started).Seconds(), message), " ")
	case client.StageStatusFailed:
		return fmt.Sprintf("  %s %s   failed", b.style.Bad("✗"), name)
	}
	return b.style.Faint(strings.TrimRight(fmt.Sprintf("  - %s %8s  %s", name, Line(strings.ToLower(string(status))), message), " "))
}

// update replaces the running stages' lines with what change returns and their new lines, in one write.
func (b *bars) update(change func() string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	var screen strings.Builder
	if b.drawn > 0 {
		fmt.Fprintf(&screen, "\r\x1b[%dA\x1b[J", b.drawn)
	}
	screen.WriteString(change())
	// A line that wrapped would throw off the count.
	width := widthOf(b.out) - 1
	for _, r := range b.running {
		fmt.Fprintf(&screen, "%.*s\n", width, r.line(width))
	}
	b.drawn = len(b.running)
	if screen.Len() > 0 {
		_, _ = io.WriteString(b.out, screen.String())
	}
}

func (r *bar) line(width int) string {
	elapsed := time.Since(r.seen)
	text := fmt.Sprintf("  %c %-*s %6.1f s", spinner[int(elapsed/frame)%len(spinner)], stageWidth, Line(string(r.stage)), elapsed.Seconds())
	if r.progress == nil {
		return text
	}
	const besideBar = 58
	cells := min(30, max(8, width-besideBar))
	full := int(share(r.progress) * float64(cells))
	return fmt.Sprintf("%s  %s%s %3.0f%%  %s", text, strings.Repeat("█", full), strings.Repeat("░", cells-full), 100*share(r.progress), amount(r.progress))
}
