package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/dustin/go-humanize"

	"github.com/tiltyard/tiltyard/internal/client"
	"github.com/tiltyard/tiltyard/internal/terminal"
)

type importCmd struct {
	File     string `arg:"" optional:"" help:"A battle log as CSV, JSON or JSONL, plain or gzipped. - reads standard input."`
	Name     string `placeholder:"NAME" help:"What to call the import. By default the file's name."`
	Undo     string `placeholder:"ID" help:"Take an earlier import out of the history instead."`
	JSONFlag `embed:""`
	Remote   `embed:""`
}

func (c *importCmd) Run(ctx context.Context) error {
	switch {
	case (c.File == "") == (c.Undo == ""):
		return errors.New("name a battle log, or else an import for --undo")
	case c.Undo != "":
		if _, err := client.UndoImport(ctx, c.api, c.Undo); err != nil {
			return err
		}
		return c.print(map[string]string{"undone": c.Undo}, func() error {
			_, err := fmt.Println("The import is undone.")
			return err
		})
	}
	result, err := c.send(ctx)
	if err != nil {
		return err
	}
	return c.print(result, func() error {
		for _, warning := range result.Warnings {
			fmt.Fprintln(os.Stderr, "warning:", terminal.Line(warning))
		}
		text := fmt.Sprintf("Imported %s battles among %s models as %s. Format: %s. Rows skipped: %d.",
			humanize.Comma(int64(result.Battles)), humanize.Comma(int64(result.Models)), result.ID, result.Source, result.Skipped)
		if result.Repeat {
			text = fmt.Sprintf("This file was imported before, as %s. Nothing was added.", result.ID)
		}
		_, err := fmt.Println(terminal.Line(text))
		return err
	})
}

func (c *importCmd) send(ctx context.Context) (*client.Import, error) {
	if c.File == "-" {
		return c.api.Import(ctx, cmp.Or(c.Name, "standard input"), os.Stdin)
	}
	file, err := os.Open(c.File)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		return nil, fmt.Errorf("%s is a folder: name one battle log", c.File)
	}
	show, stop := byteBar(os.Stderr, "Sending", info.Size())
	defer stop()
	return c.api.Import(ctx, cmp.Or(c.Name, filepath.Base(c.File)), &countingReader{Reader: file, show: show})
}

type countingReader struct {
	io.Reader
	done int64
	show func(done int64)
}

func (r *countingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.done += int64(n)
	r.show(r.done)
	return n, err
}
