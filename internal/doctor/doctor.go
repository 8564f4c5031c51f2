// Package doctor looks for what would keep a server from working on this machine, or a client from reaching one.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/shirou/gopsutil/v4/disk"

	"github.com/tiltyard/tiltyard/internal/app"
	"github.com/tiltyard/tiltyard/internal/client"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model/hub"
	"github.com/tiltyard/tiltyard/internal/serving/engine"
	"github.com/tiltyard/tiltyard/internal/serving/local"
	"github.com/tiltyard/tiltyard/internal/version"
)

// Status says how a check went.
type Status string

// The statuses. Things work after a Warning, but slowly or in part.
const (
	OK      Status = "ok"
	Warning Status = "warning"
	Failed  Status = "failed"
)

// Finding is the result of a check.
type Finding struct {
	Check  string `json:"check"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
}

func found(check string, status Status, format string, args ...any) []Finding {
	return []Finding{{check, status, fmt.Sprintf(format, args...)}}
}

// Config says where to look.
type Config struct {
	Data string
	// SecretKey is the server's --secret-key, if it is given one.
	SecretKey string
	API       *client.Client
	// ExpectServer makes it a failure if no server answers.
	ExpectServer bool
}

// networkTimeout bounds each check that uses the network.
const networkTimeout = 30 * time.Second

// Examine runs all checks.
func Examine(ctx context.Context, c Config) []Finding {
	checks := []func(context.Context) []Finding{build, machine, c.dataFolder, c.secretKey, hubAccess, c.server}
	findings := make([][]Finding, len(checks))
	var group sync.WaitGroup
	for i, check := range checks {
		group.Go(func() { findings[i] = check(ctx) })
	}
	group.Wait()
	return slices.Concat(findings...)
}

func build(context.Context) []Finding {
	if warning := engine.VectorWarning(); warning != "" {
		return found("build", Warning, "%s", warning)
	}
	return found("build", OK, "%s, with vector instructions and %s kernels", version.String(), engine.Kernel())
}

func machine(ctx context.Context) []Finding {
	program, devices, notices, err := local.Inspect(ctx)
	if err != nil {
		return found("engine", Failed, "%v", err)
	}
	findings := found("engine", OK, "%s, with %d processors", program, runtime.GOMAXPROCS(0))
	for _, notice := range notices {
		findings = append(findings, Finding{"engine", Warning, notice})
	}
	for _, d := range devices {
		findings = append(findings, found("memory", OK, "%s: %s free of %s", d.Name, humanize.IBytes(uint64(d.Free)), humanize.IBytes(uint64(d.Total)))...)
	}
	return findings
}

func (c Config) dataFolder(ctx context.Context) []Finding {
	const check, little = "data", 2 << 30
	// The first start makes the folder, for which the nearest one above it must be open to us.
	folder := c.Data
	for _, err := os.Stat(folder); errors.Is(err, fs.ErrNotExist) && folder != filepath.Dir(folder); _, err = os.Stat(folder) {
		folder = filepath.Dir(folder)
	}
	trial, err := os.CreateTemp(folder, ".doctor-*")
	if err != nil {
		return found(check, Failed, "%s cannot be written (%v): choose another folder with --data", c.Data, errors.Unwrap(err))
	}
	_, _ = trial.Close(), os.Remove(trial.Name())
	usage, err := disk.UsageWithContext(ctx, folder)
	switch {
	case err != nil:
		return found(check, Warning, "the free space of %s is unknown: %v", c.Data, err)
	case usage.Free < little:
		return found(check, Warning, "%s has only %s free, and each model is stored there", c.Data, humanize.IBytes(usage.Free))
	}
	return found(check, OK, "%s can be written, with %s free", c.Data, humanize.IBytes(usage.Free))
}

func (c Config) secretKey(ctx context.Context) []Finding {
	const check = "secret key"
	secrets, err := app.InspectSecrets(ctx, c.Data, c.SecretKey)
	switch {
	case err != nil:
		return found(check, Failed, "%v", err)
	case secrets == nil:
		return nil
	case secrets.Problem == "":
		return found(check, OK, "it decrypts all stored keys and tokens that are in use")
	case secrets.Serious:
		return found(check, Failed, "%s", secrets.Problem)
	}
	return found(check, Warning, "%s", secrets.Problem)
}

func hubAccess(ctx context.Context) []Finding {
	const check, repo = "hub", "distilbert/distilgpt2"
	switch err := TryHub(ctx, repo); {
	case err == nil:
		return found(check, OK, "it serves %s", repo)
	case fault.As(err) == nil:
		return found(check, Failed, "%v", err)
	case fault.Is(err, fault.HubUnavailable) && fault.As(err).Cause != nil:
		return found(check, Warning, "it cannot be reached (%v): check the network, HF_ENDPOINT and the proxy, or use --models-dir", fault.As(err).Cause)
	default:
		return found(check, Warning, "%v", err)
	}
}

// TryHub asks the Hub for a public repo as a server would, but gives up soon.
func TryHub(ctx context.Context, repo string) error {
	config, err := hub.ConfigFromEnv(os.Getenv)
	if err != nil {
		return err
	}
	config.Attempts = 2
	models, err := hub.New(config)
	if err != nil {
		return err
	}
	defer models.Close()
	bounded, cancel := context.WithTimeout(ctx, networkTimeout)
	defer cancel()
	_, err = models.Resolve(bounded, hub.Ref{Repo: repo}, "")
	if bounded.Err() != nil && ctx.Err() == nil {
		return fault.New(fault.HubUnavailable, "The Hub did not answer within %v.", networkTimeout)
	}
	return err
}

func (c Config) server(ctx context.Context) []Finding {
	ctx, cancel := context.WithTimeout(ctx, networkTimeout)
	defer cancel()
	about, err := client.GetViewer(ctx, c.API)
	switch {
	case client.Refused(err, client.ErrorCodeUnauthenticated):
		return append(found("server", OK, "%s answers", c.API.URL), found("key", Failed, "%v", err)...)
	case errors.Is(err, context.DeadlineExceeded):
		return found("server", Failed, "%s did not answer within %v", c.API.URL, networkTimeout)
	case err != nil && c.ExpectServer:
		return found("server", Failed, "%v", err)
	case err != nil:
		return found("server", Warning, "none answers at %s: start one with `tiltyard serve`, or set TILTYARD_URL", c.API.URL)
	}
	findings := found("server", OK, "%s runs %s", c.API.URL, about.Server.Version)
	if about.Server.Version != version.String() {
		findings = found("server", Warning, "%s runs %s, and this binary is %s", c.API.URL, about.Server.Version, version.String())
	}
	if about.Viewer == nil {
		return append(findings, found("key", Warning, "TILTYARD_API_KEY is not set, so only public figures can be read")...)
	}
	return append(findings, found("key", OK, "%s, with the role %s", about.Viewer.Uid, about.Viewer.Role)...)
}
