package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/tiltyard/tiltyard/internal/fault"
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
		return fault.New(fault.DiskFull, "The disk has no room for %s.", path).WithCause(err)
	} else if err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// byteBar shows progress if w is a terminal.
func byteBar(w io.Writer, name string, total int64) (show func(done int64), stop func()) {
	if !terminal.Is(w) {
		return func(int64) {}, func() {}
	}
	bars := mpb.New(mpb.WithOutput(w), mpb.WithWidth(40))
	bar := bars.AddBar(total, mpb.BarRemoveOnComplete(),
		mpb.PrependDecorators(decor.Name(name)),
		mpb.AppendDecorators(decor.Counters(decor.SizeB1000(0), "% .1f of % .1f, "), decor.AverageSpeed(decor.SizeB1000(0), "% .0f")))
	return bar.SetCurrent, func() {
		bar.Abort(true)
		bars.Wait()
	}
}

func moment(t time.Time) string { return t.Local().Format("2006-01-02 15:04") }

func noteMore(more bool) {
	if more {
		fmt.Fprintln(os.Stderr, "There are more: --limit 0 prints all.")
	}
}
