//go:build unix

package local

import (
	"fmt"
	"io"
	"os/exec"
	"syscall"
)

// guardScript waits for its standard input to close, which the kernel sees to however the server
// dies, and then kills its own process group. That reaches an engine that watches no pipe or has been
// stopped, and needs nothing that only Linux has.
const guardScript = `trap '' HUP INT TERM; read -r _; kill -s KILL 0`

// group is the process group of one engine.
type group struct {
	id    int
	guard *exec.Cmd
	// lifeline is the guard's standard input. It is kept here so that it is not closed as garbage.
	lifeline io.Closer
}

// startInGroup starts the guard first, so that the engine never runs without one. An engine that
// watches its own standard input can do without, as in a container that has no shell.
func startInGroup(cmd *exec.Cmd, needsGuard bool) (*group, error) {
	g, err := startGuard()
	if err != nil {
		if needsGuard {
			return nil, fmt.Errorf("start the engine's guard: %w", err)
		}
		g = &group{}
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.id}
	if err := cmd.Start(); err != nil {
		g.kill()
		return nil, err
	}
	if g.guard == nil {
		g.id = cmd.Process.Pid
	}
	return g, nil
}

func startGuard() (*group, error) {
	guard := exec.Command("/bin/sh", "-c", guardScript)
	guard.Env, guard.SysProcAttr = []string{}, &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := guard.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := guard.Start(); err != nil {
		return nil, err
	}
	return &group{id: guard.Process.Pid, guard: guard, lifeline: lifeline}, nil
}

// kill ends all that is in the group. Until the guard is reaped here, no other process can get the group's id.
func (g *group) kill() {
	if g.id > 0 {
		_ = syscall.Kill(-g.id, syscall.SIGKILL)
	}
	if g.guard != nil {
		_ = g.lifeline.Close()
		_ = g.guard.Wait()
	}
}

// killed reports whether a process was ended from outside, as by the kernel for want of memory.
func killed(cmd *exec.Cmd) bool {
	status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus)
	return ok && status.Signaled() && (status.Signal() == syscall.SIGKILL || status.Signal() == syscall.SIGTERM)
}
