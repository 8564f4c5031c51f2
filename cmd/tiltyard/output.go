package main

import (
	"os"

	"github.com/tiltyard/tiltyard/internal/terminal"
)

// JSONFlag is on every command that prints data.
type JSONFlag struct {
	JSON bool `help:"Print JSON."`
}

// print prints the value as JSON if that was asked for, and otherwise calls text.
func (f JSONFlag) print(value any, text func() error) error {
	if f.JSON {
		return terminal.JSON(os.Stdout, value)
	}
	return text()
}
