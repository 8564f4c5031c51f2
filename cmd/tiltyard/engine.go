package main

import "github.com/tiltyard/tiltyard/internal/serving/engine"

// The command lives beside the engine, so that test binaries can stand in for it.
type engineCmd = engine.Command
