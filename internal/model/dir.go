package model

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tiltyard/tiltyard/internal/fault"
)

// Dir is a Source in a local folder. It follows links, since a Hub cache snapshot consists of them.
type Dir string

// Files lists the files directly in the folder.
func (d Dir) Files() []File {
	entries, err := os.ReadDir(string(d))
	if err != nil {
		return nil
	}
	var files []File
	for _, entry := range entries {
		info, err := os.Stat(filepath.Join(string(d), entry.Name()))
		if err == nil && info.Mode().IsRegular() {
			files = append(files, File{Name: entry.Name(), Size: info.Size()})
		}
	}
	return files
}

// Peek implements Source.
func (d Dir) Peek(_ context.Context, name string, offset, length int64) ([]byte, error) {
	f, err := d.open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.NewSectionReader(f, offset, length))
}

// Open implements Source.
func (d Dir) Open(_ context.Context, name string) (io.ReadCloser, error) {
	f, err := d.open(name)
	if err != nil {
		return nil, err
	}
	return f, nil
}

func (d Dir) open(name string) (*os.File, error) {
	if !filepath.IsLocal(name) {
		return nil, fault.New(fault.InvalidModel, "The file name %q leaves the model's folder.", name)
	}
	f, err := os.Open(filepath.Join(string(d), filepath.FromSlash(name)))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.New(fault.FileNotFound, "The model's folder has no %s.", name)
	}
	return f, err
}
