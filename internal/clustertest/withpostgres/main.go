//go:build cluster

// Command withpostgres runs a command with TILTYARD_TEST_POSTGRES naming a server that lasts as long
// as the command. If the variable is set already, it starts none.
package main

import (
	"log"
	"os"
	"os/exec"
	"os/signal"

	"github.com/tiltyard/tiltyard/internal/clustertest"
)

const variable = "TILTYARD_TEST_POSTGRES"

func main() {
	if len(os.Args) < 2 {
		log.Fatal("usage: withpostgres COMMAND [ARGUMENT...]")
	}
	// An interrupt ends the command, after which there is a folder to remove.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	if err := run(exec.Command(os.Args[1], os.Args[2:]...)); err != nil {
		log.Fatal(err)
	}
}

func run(cmd *exec.Cmd) error {
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	if os.Getenv(variable) != "" {
		return cmd.Run()
	}
	servers, err := clustertest.New()
	if err != nil {
		return err
	}
	defer servers.Close()
	postgres, err := servers.Postgres("fsync=off")
	if err != nil {
		return err
	}
	cmd.Env = append(os.Environ(), variable+"="+postgres.URL)
	return cmd.Run()
}
