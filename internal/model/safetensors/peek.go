package safetensors

import (
	"context"
	"encoding/binary"

	"github.com/dustin/go-humanize"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model/folder"
)

// firstPeek holds the whole header of nearly every real file, which saves a round trip.
const firstPeek = 64 << 10

// Peek fetches a file's header, of at most limit bytes, and none of the rest. It returns nil if there is no such file.
func Peek(ctx context.Context, f *folder.Folder, name string, limit int64) (*Header, error) {
	size, mayExist := f.Find(name)
	if !mayExist {
		return nil, nil
	}
	data, err := f.Peek(ctx, name, 0, firstPeek)
	if fault.Is(err, fault.FileNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, &folder.SourceError{Err: err}
	}
	if err := folder.CheckNotPointer(name, data); err != nil {
		return nil, err
	}
	if len(data) > lengthBytes {
		length := binary.LittleEndian.Uint64(data)
		if data[lengthBytes] != '{' {
			return nil, damaged(name, "it does not start as a safetensors file does")
		}
		if length > uint64(limit) {
			return nil, fault.New(fault.LimitExceeded, "The header of %s is larger than the limit of %s (--max-model-header).", name, humanize.IBytes(uint64(limit))).
				WithHint("Save the model again with transformers.")
		}
		if missing := lengthBytes + int64(length) - int64(len(data)); missing > 0 && len(data) == firstPeek {
			rest, err := f.Peek(ctx, name, firstPeek, missing)
			if err != nil {
				return nil, &folder.SourceError{Err: err}
			}
			data = append(data, rest...)
		}
	}
	h, err := Parse(data)
	if err != nil {
		return nil, damaged(name, err.Error())
	}
	if size >= 0 && size < h.Size {
		return nil, damaged(name, "it has "+humanize.Comma(size)+" bytes where its header lists "+humanize.Comma(h.Size))
	}
	return h, nil
}

func damaged(name, reason string) error {
	return fault.New(fault.InvalidModel, "%s is damaged: %s.", name, reason).WithHint("Copy or upload the file again.")
}
