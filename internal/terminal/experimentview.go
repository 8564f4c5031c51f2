package terminal

import (
	"fmt"
	"io"
	"strings"

	"github.com/tiltyard/tiltyard/internal/client"
)

const (
	// liveArms keeps the table within a small screen, since lines that have scrolled away cannot be drawn again.
	liveArms = 16
	// wideTable is the width at which all columns leave room for what a variant changes.
	wideTable = 110
	// reportEvery is the battles between two lines of progress where nothing can be drawn again.
	reportEvery = 100
)

// ExperimentView shows an experiment's progress: on a terminal as a table that is drawn again, and elsewhere as a
// line for each piece of news. One goroutine uses it.
type ExperimentView struct {
	out  io.Writer
	live bool
	// drawn counts the lines that the next drawing replaces, and said holds the news that has been printed.
	drawn int
	said  map[string]bool
}

// NewExperimentView returns a view that has shown nothing yet.
func NewExperimentView(w io.Writer) *ExperimentView {
	return &ExperimentView{out: w, live: canDraw(w), said: map[string]bool{}}
}

// Update shows how the experiment stands. Its end is left to Experiment.
func (v *ExperimentView) Update(e *client.Experiment) {
	switch {
	case e.FinishedAt != nil:
	case v.live:
		v.draw(e)
	default:
		v.report(e)
	}
}

// Lost notes that the connection is lost.
func (v *ExperimentView) Lost(cause error) {
	v.Clear()
	fmt.Fprintln(v.out, lostNotice(cause))
}

// Clear takes the table off the screen.
func (v *ExperimentView) Clear() { v.replace("") }

func (v *ExperimentView) draw(e *client.Experiment) {
	var text strings.Builder
	fmt.Fprintln(&text, Line(experimentStatus(e)))
	_ = armTable(&text, e, liveArms, widthOf(v.out) < wideTable) // A Builder does not fail.
	fmt.Fprintln(&text, Line(Or(e.Detail, experimentResult(e))))
	v.replace(text.String())
}

func (v *ExperimentView) replace(text string) {
	var screen strings.Builder
	if v.drawn > 0 {
		fmt.Fprintf(&screen, "\r\x1b[%dA\x1b[J", v.drawn)
	}
	v.drawn = 0
	for line := range strings.Lines(text) {
		// A line that wrapped would throw off the count.
		fmt.Fprintf(&screen, "%.*s\n", widthOf(v.out)-1, strings.TrimSuffix(line, "\n"))
		v.drawn++
	}
	_, _ = io.WriteString(v.out, screen.String())
}

func (v *ExperimentView) report(e *client.Experiment) {
	if e.Detail != nil {
		v.sayOnce(*e.Detail, *e.Detail)
	}
	if e.Status == client.ABTestStatusRunning {
		v.sayOnce(fmt.Sprint(e.NumBattles/reportEvery), experimentStatus(e))
	}
	for _, arm := range e.Arms {
		if arm.Status != client.ArmStatusContending {
			name := armName(arm)
			v.sayOnce(name, fmt.Sprintf("Dropped %s. %s", name, Or(arm.Detail, fmt.Sprintf("It lost %d to %d.", arm.Wins, arm.Losses))))
		}
	}
}

func (v *ExperimentView) sayOnce(key, news string) {
	if !v.said[key] {
		Say(v.out, "%s", news)
	}
	v.said[key] = true
}
