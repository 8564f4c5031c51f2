//go:build cluster

package clustertest

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

// startTimeout allows for a machine that is busy compiling.
const startTimeout = 3 * time.Minute

// Process is a server that can be stopped, and started again on the same port and data.
type Process struct {
	program   string
	args, env []string
	user      *syscall.Credential
	// quit ends it at once, with no chance to save anything.
	quit  syscall.Signal
	ready func(context.Context) error
	log   string

	cmd    *exec.Cmd
	exited chan struct{}
}

func command(program string, user *syscall.Credential, quit syscall.Signal, args ...string) (*exec.Cmd, error) {
	path, err := exec.LookPath(program)
	if err != nil {
		return nil, fmt.Errorf("%w; make test-cluster installs it", err)
	}
	cmd := exec.Command(path, args...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: user}
	DieWithParent(cmd.SysProcAttr, quit)
	return cmd, nil
}

// Start returns once the server answers.
func (p *Process) Start() error {
	cmd, err := command(p.program, p.user, p.quit, p.args...)
	if err != nil {
		return err
	}
	log, err := os.Create(p.log)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = filepath.Dir(p.log), append(cmd.Env, p.env...), log, log
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	p.cmd, p.exited = cmd, exited
	go func() {
		defer close(exited)
		_ = cmd.Wait()
	}()
	if err := p.awaitReady(); err != nil {
		output, _ := os.ReadFile(p.log)
		return fmt.Errorf("%s did not start: %w\n%s", p.program, err, output[max(0, len(output)-4000):])
	}
	return nil
}

func (p *Process) awaitReady() error {
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	for {
		err := p.ready(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-p.exited:
			return fmt.Errorf("it ended with %s", p.cmd.ProcessState)
		case <-ctx.Done():
			return err
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// Stop ends the server as a crash would.
func (p *Process) Stop() {
	if p.cmd != nil {
		_ = p.cmd.Process.Signal(p.quit)
		<-p.exited
	}
}

// answers is the check that a GET succeeds.
func answers(client *http.Client, url string) func(context.Context) error {
	return func(ctx context.Context) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		if err != nil {
			return err
		}
		response, err := client.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("%s answered %s", url, response.Status)
		}
		return nil
	}
}
