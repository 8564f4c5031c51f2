package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/dustin/go-humanize"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/convert"
	"github.com/tiltyard/tiltyard/internal/model/quant"
	"github.com/tiltyard/tiltyard/internal/terminal"
)

type quantizeCmd struct {
	Folder  string `arg:"" help:"Folder with config.json, the tokenizer and the safetensors."`
	Output  string `short:"o" required:"" placeholder:"FILE.gguf" help:"File to write. A classifier's head goes beside it, as FILE.head.safetensors."`
	Type    string `placeholder:"TYPE" help:"f16, q8_0, q6_k or q4_k_m. The default is q8_0 below 3B parameters and q4_k_m above."`
	Threads int    `placeholder:"N" help:"Threads that encode. The default is one for each processor."`
}

// Run converts the folder.
func (c *quantizeCmd) Run(ctx context.Context) error {
	err := c.run(ctx, os.Stdout, os.Stderr)
	if errors.Is(err, context.Canceled) {
		return fault.New(fault.Canceled, "Interrupted: nothing was written.").WithCause(err)
	}
	return err
}

func (c *quantizeCmd) run(ctx context.Context, stdout, stderr io.Writer) error {
	scheme, err := c.check()
	if err != nil {
		return err
	}
	plan, err := convert.Inspect(ctx, model.Dir(c.Folder))
	if err != nil {
		return err
	}
	for _, warning := range plan.Warnings() {
		fmt.Fprintln(stderr, "warning:", terminal.Line(warning))
	}
	info := plan.Info()
	if scheme == "" {
		scheme = quant.DefaultScheme(info.Parameters)
	}
	headPath := strings.TrimSuffix(c.Output, ".gguf") + ".head.safetensors"
	progress, stop := quantizeBar(stderr, plan.SourceBytes())
	err = writeWhole(c.Output, func(w io.Writer) error {
		head, err := plan.Write(ctx, w, convert.Options{Scheme: scheme, Threads: c.Threads, Progress: progress})
		if err != nil || head == nil {
			return err
		}
		return writeWhole(headPath, head.Save)
	})
	stop()
	if err != nil {
		return err
	}
	fmt.Fprintf(stdout, "Wrote %s: %s, %s parameters, %s, %s.\n", c.Output, info.Architecture,
		humanize.Comma(info.Parameters), scheme, humanize.Bytes(uint64(plan.OutputBytes(scheme))))
	if info.IsClassifier() {
		fmt.Fprintf(stdout, "Wrote %s: the head for %s.\n", headPath, strings.Join(info.Labels, ", "))
	}
	return nil
}

// check judges the arguments. The scheme is empty if none was asked for.
func (c *quantizeCmd) check() (scheme quant.Scheme, err error) {
	if c.Type != "" {
		scheme, err = quant.ParseScheme(c.Type)
	}
	if c.Threads < 0 {
		err = errors.Join(err, fault.New(fault.OutOfRange, "--threads cannot be negative."))
	}
	if _, readErr := os.ReadDir(c.Folder); readErr != nil {
		err = errors.Join(err, fault.New(fault.FileNotFound, "The folder %s cannot be read: %v.", c.Folder, errors.Unwrap(readErr)).
			WithHint("Name the folder that holds config.json."))
	}
	if info, statErr := os.Stat(c.Output); statErr == nil && !info.Mode().IsRegular() {
		err = errors.Join(err, fault.New(fault.InvalidInput, "%s is not a plain file.", c.Output).WithHint("Give -o the name of a file, such as model.gguf."))
	} else if strings.HasSuffix(c.Output, ".safetensors") || strings.HasSuffix(c.Output, ".json") {
		err = errors.Join(err, fault.New(fault.InvalidInput, "%s is named like a file of the checkpoint.", c.Output).WithHint("Give -o a name that ends in .gguf."))
	}
	return scheme, err
}

// writeWhole replaces the file at path once write has succeeded, and otherwise leaves nothing behind.
func writeWhole(path string, write func(io.Writer) error) error {
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return fault.New(fault.StorageFailed, "%s cannot be written: %v.", path, pathErr.Err).WithCause(err)
	} else if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	if err = write(file); err == nil {
		err = errors.Join(file.Chmod(0o644), file.Sync(), file.Close())
	}
	if errors.Is(err, syscall.ENOSPC) {
		return fault.New(fault.DiskFull, "The disk has no room for %s.", path).WithHint("Free some space, or choose a smaller --type.").WithCause(err)
	} else if err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// quantizeBar shows progress if w is a terminal.
func quantizeBar(w io.Writer, total int64) (progress func(convert.Progress), stop func()) {
	if !terminal.Is(w) {
		return nil, func() {}
	}
	bars := mpb.New(mpb.WithOutput(w), mpb.WithWidth(40))
	bar := bars.AddBar(total, mpb.BarRemoveOnComplete(),
		mpb.PrependDecorators(decor.Name("Converting")),
		mpb.AppendDecorators(decor.Counters(decor.SizeB1000(0), "% .1f of % .1f, "), decor.AverageSpeed(decor.SizeB1000(0), "% .0f")))
	return func(p convert.Progress) { bar.SetCurrent(p.SourceBytes) }, func() {
		bar.Abort(true)
		bars.Wait()
	}
}
