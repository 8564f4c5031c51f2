package main

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/tiltyard/tiltyard/internal/client"
	"github.com/tiltyard/tiltyard/internal/terminal"
)

type uploadsCmd struct {
	List   uploadsListCmd   `cmd:"" default:"withargs" help:"List your uploads, or all for an admin."`
	Send   uploadsSendCmd   `cmd:"" help:"Send a folder or a GGUF file without submitting it, and print its repo."`
	Delete uploadsDeleteCmd `cmd:"" help:"Delete an upload. What was built from it stays."`
}

func (r *Remote) uploads(ctx context.Context) ([]client.Upload, error) {
	all, _, err := collect(0, func(after *string) (uploads []client.Upload, next *string, err error) {
		page, err := client.ListUploads(ctx, r.api, after)
		for _, edge := range page.Uploads.Edges {
			uploads = append(uploads, edge.Node)
		}
		return uploads, nextPage(&page.Uploads.PageInfo), err
	})
	return all, err
}

type uploadsListCmd struct {
	JSONFlag `embed:""`
	Remote   `embed:""`
}

func (c *uploadsListCmd) Run(ctx context.Context) error {
	uploads, err := c.uploads(ctx)
	if err != nil {
		return err
	}
	return c.print(uploads, func() error {
		table := terminal.NewTable(os.Stdout, "ID", "REPO", "REVISION", "SIZE", "EXPIRES IF UNUSED")
		for _, u := range uploads {
			table.Row(u.Id, u.Repo, fmt.Sprintf("%.12s", u.Revision), byteSize(u.Bytes), moment(u.ExpiresAt))
		}
		return table.Flush()
	})
}

type uploadsSendCmd struct {
	Path     string `arg:"" help:"A model's folder, or a GGUF file."`
	GGUF     string `placeholder:"NAME" help:"One of the folder's GGUF models: its file, or a word of that name such as Q4_K_M."`
	JSONFlag `embed:""`
	Remote   `embed:""`
}

func (c *uploadsSendCmd) Run(ctx context.Context) error {
	upload, err := announce(ctx, c.api, c.Path, c.GGUF, os.Stderr)
	if err != nil {
		return err
	}
	if err := upload.sendAll(ctx); err != nil {
		return err
	}
	return c.print(&upload.Upload, func() error {
		_, err := fmt.Println(terminal.Line(upload.Repo))
		return err
	})
}

type uploadsDeleteCmd struct {
	Upload string `arg:"" help:"Its id, or its repo for all versions."`
	Remote `embed:""`
}

func (c *uploadsDeleteCmd) Run(ctx context.Context) error {
	uploads, err := c.uploads(ctx)
	if err != nil {
		return err
	}
	uploads = slices.DeleteFunc(uploads, func(u client.Upload) bool { return u.Id != c.Upload && u.Repo != c.Upload })
	if len(uploads) == 0 {
		return fmt.Errorf("you have no upload %.100q: `tiltyard uploads` lists them", c.Upload)
	}
	var freed int64
	for _, u := range uploads {
		if _, err := client.DeleteUpload(ctx, c.api, u.Id); err != nil {
			return err
		}
		freed += u.Bytes
	}
	fmt.Printf("Deleted %s of %s.\n", english.Plural(len(uploads), "upload", ""), byteSize(freed))
	return nil
}
