package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/tiltyard/tiltyard/internal/client"
	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/localfiles"
	"github.com/tiltyard/tiltyard/internal/terminal"
)

// sending is a model of this machine that has been announced to the server.
type sending struct {
	*client.Transfer
	api *client.Client
	// gguf is the model's first GGUF file, or empty.
	gguf string
	// out takes the progress.
	out io.Writer
}

// announce hashes the files of a model that are needed, and tells the server of them.
func announce(ctx context.Context, api *client.Client, path, gguf string, out io.Writer) (*sending, error) {
	selection, err := localfiles.Select(ctx, path, gguf)
	if err != nil {
		return nil, err
	}
	progress := newByteProgress(out, "Hashing", selection.Bytes())
	files, parts, err := selection.Hash(ctx, progress.Sent)
	progress.stop()
	if err != nil {
		return nil, err
	}
	transfer, err := api.Announce(ctx, selection.Name, files, parts)
	if err != nil {
		return nil, err
	}
	terminal.Say(out, "%s has %s of %s, of which the server lacks %s.", transfer.Repo, english.Plural(len(files), "file", ""),
		byteSize(transfer.Bytes), byteSize(transfer.MissingBytes()))
	if len(selection.LeftOut) > 0 {
		terminal.Say(out, "Not needed: %s.", largest(selection.LeftOut))
	}
	return &sending{Transfer: transfer, api: api, gguf: selection.GGUF, out: out}, nil
}

func byteSize(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

// largest names the few largest files.
func largest(files []model.File) string {
	const shown = 3
	files = slices.SortedStableFunc(slices.Values(files), func(a, b model.File) int { return cmp.Compare(b.Size, a.Size) })
	var names []string
	for _, file := range files[:min(len(files), shown)] {
		names = append(names, fmt.Sprintf("%s (%s)", file.Name, byteSize(file.Size)))
	}
	if len(files) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), len(files)-shown)
	}
	return strings.Join(names, ", ")
}

func (s *sending) sendAll(ctx context.Context) error {
	size := s.MissingBytes()
	if err := s.send(ctx, func(localfiles.Part) bool { return true }); err != nil || size == 0 {
		return err
	}
	terminal.Say(s.out, "All of it has arrived.")
	return nil
}

func (s *sending) send(ctx context.Context, which func(localfiles.Part) bool) error {
	var size int64
	for _, part := range s.Missing {
		if which(part) {
			size += part.Bytes
		}
	}
	if size == 0 {
		return nil
	}
	progress := newByteProgress(s.out, "Sending", size)
	err := s.Send(ctx, which, progress)
	progress.stop()
	if err != nil && ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	if err != nil {
		return fmt.Errorf("%w\nThe server keeps what has arrived, and the same command goes on from there", err)
	}
	return nil
}

// check runs a dry run on the small files and the headers, before any weights move.
func (s *sending) check(ctx context.Context, dryRun func() error) error {
	if err := s.send(ctx, func(part localfiles.Part) bool { return part.Judged }); err != nil {
		return err
	}
	err := dryRun()
	if !client.Refused(err, client.ErrorCodeInvalidState) || len(s.Missing) == 0 {
		return err
	}
	// The checks read further, as they may in an adapter.
	if err := s.sendAll(ctx); err != nil {
		return err
	}
	return dryRun()
}

// discard deletes an upload that this command made in vain. If that fails, the upload expires.
func (s *sending) discard(ctx context.Context) {
	if s.Created {
		_, _ = client.DeleteUpload(ctx, s.api, s.Id)
	}
}

// byteProgress adds up the bytes of several goroutines for one bar. It is a client.SendObserver.
type byteProgress struct {
	out  io.Writer
	done atomic.Int64
	show func(done int64)
	stop func()
}

func newByteProgress(out io.Writer, name string, total int64) *byteProgress {
	p := &byteProgress{out: out}
	// A bar that is full ends for good, and a part may still have to go again.
	p.show, p.stop = byteBar(out, name, total+1)
	return p
}

func (p *byteProgress) Sent(bytes int64) { p.show(p.done.Add(bytes)) }

func (p *byteProgress) Lost(cause error) {
	fmt.Fprintln(p.out, "Sending again:", terminal.Line(cause.Error()))
}

// sendProgress is where a command that prints a result on standard output tells of its upload.
func sendProgress(quiet bool) io.Writer {
	if quiet {
		return io.Discard
	}
	return os.Stderr
}
