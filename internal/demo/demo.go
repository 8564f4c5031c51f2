// Package demo takes two models from the Hub to a rated battle, as any client of the API could.
package demo

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/tiltyard/tiltyard/internal/client"
	"github.com/tiltyard/tiltyard/internal/serving/engine"
	"github.com/tiltyard/tiltyard/internal/terminal"
)

// Demo is one showing.
type Demo struct {
	// API has the admin's key, which is Key.
	API *client.Client
	Key string
	// Data and ModelsDir are the server's folders.
	Data, ModelsDir string
	// Tiny leaves the Hub alone.
	Tiny bool
	In   io.Reader
	Out  io.Writer

	// hubAway is set once the Hub has proved unreachable.
	hubAway bool
	// first is the slug of the first model.
	first string
}

// Play deploys two models, has them battle, and prints the leaderboard.
func (d *Demo) Play(ctx context.Context) error {
	d.say("Tiltyard is at %s, with its data in %s.", d.API.URL, d.Data)
	if warning := engine.VectorWarning(); warning != "" {
		d.say("%s", warning)
	}
	err := d.fillPool(ctx)
	if err != nil {
		return err
	}
	battle, err := d.battle(ctx)
	if err != nil {
		return err
	}
	return d.leaderboard(ctx, battle)
}

// Invite says how to go on from here.
func (d *Demo) Invite() {
	d.heading("Tiltyard stays up until Ctrl-C")
	fmt.Fprintf(d.Out, `  Console   %[1]s/#key=%[2]s
  GraphiQL  %[1]s/graphiql

Or, in another terminal:
  export TILTYARD_URL=%[1]s
  export TILTYARD_API_KEY=%[2]s
  %[3]s chat %[4]s
  %[3]s submit OWNER/NAME
`, d.API.URL, terminal.Line(d.Key), terminal.Line(os.Args[0]), terminal.Line(d.first))
}

func (d *Demo) heading(format string, args ...any) {
	fmt.Fprintf(d.Out, "\n%s\n", terminal.StyleOf(d.Out).Bold(terminal.Line(fmt.Sprintf(format, args...))))
}

func (d *Demo) say(format string, args ...any) { terminal.Say(d.Out, format, args...) }
