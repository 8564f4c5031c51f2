package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"

	"github.com/dustin/go-humanize"

	"github.com/tiltyard/tiltyard/internal/terminal"
)

type downloadCmd struct {
	Slug         string `arg:"" help:"The submission."`
	Output       string `short:"o" placeholder:"PATH" help:"The file to write, which appears once it is whole, or a folder for it. By default SLUG.QUANTIZATION.gguf here."`
	Quantization string `placeholder:"TYPE" help:"That of a vendor build. By default the submission's own."`
	AsStored     bool   `help:"Take the stored bytes, even if they lack the chat template."`
	Remote       `embed:""`
}

func (c *downloadCmd) Run(ctx context.Context) error {
	if c.Output == "-" && terminal.Is(os.Stdout) {
		return errors.New("weights are not for a terminal: give -o a file, or redirect the output")
	}
	weights, err := c.api.Weights(ctx, c.Slug, url.Values{"quantization": {c.Quantization}, "stored": {fmt.Sprint(c.AsStored)}})
	if err != nil {
		return err
	}
	defer weights.Close()
	path, err := c.path(weights.Name)
	if err != nil {
		return err
	}
	show, stop := byteBar(os.Stderr, "Downloading", weights.Size)
	write := func(w io.Writer) error {
		defer stop()
		_, err := io.Copy(w, &countingReader{Reader: weights, show: show})
		return err
	}
	if path == "-" {
		return write(os.Stdout)
	}
	if err := writeWhole(path, write); err != nil {
		return err
	}
	fmt.Printf("Wrote %s: %s.\n", terminal.Line(path), humanize.IBytes(uint64(weights.Size)))
	return nil
}

// path lets the server's name for the file choose no folder, and replace only a GGUF file.
func (c *downloadCmd) path(suggested string) (string, error) {
	info, err := os.Stat(c.Output)
	switch {
	case c.Output == "" || (err == nil && info.IsDir()):
		if name := filepath.Base(suggested); filepath.Ext(name) == ".gguf" {
			return filepath.Join(c.Output, name), nil
		}
		return "", fmt.Errorf("the server names the file %.60q: give -o a name of your own", suggested)
	case err == nil && !info.Mode().IsRegular():
		return "", fmt.Errorf("%s is not a plain file: name one, or give -o - for standard output", c.Output)
	}
	return c.Output, nil
}
