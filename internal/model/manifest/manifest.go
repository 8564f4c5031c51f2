// Package manifest describes a folder that is sent to a server: its files, each cut into parts that are known by their hashes.
package manifest

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/tiltyard/tiltyard/internal/fault"
)

// The limits of a manifest.
const (
	MaxFiles     = 1024
	MaxParts     = 10_000
	MaxPartBytes = 256 << 20
	maxNameBytes = 255
)

var hashPattern = regexp.MustCompile(`^[0-9a-f]{64}$`)

// Manifest lists the files of a folder. It is stored as JSON, so its keys are a data format.
type Manifest []File

// File is the concatenation of its parts. An empty file has none.
type File struct {
	Name  string `json:"name"`
	Parts []Part `json:"parts"`
}

// Part is a stretch of a file, which is sent in one request.
type Part struct {
	Bytes  int64  `json:"bytes"`
	SHA256 string `json:"sha256"`
}

// Bytes returns the file's size.
func (f File) Bytes() (size int64) {
	for _, part := range f.Parts {
		size += part.Bytes
	}
	return size
}

// Bytes returns the size of all files.
func (m Manifest) Bytes() (size int64) {
	for _, file := range m {
		size += file.Bytes()
	}
	return size
}

// Parts lists the parts in order, and one that occurs several times only once.
func (m Manifest) Parts() []Part {
	var parts []Part
	seen := map[Part]bool{}
	for _, file := range m {
		for _, part := range file.Parts {
			if !seen[part] {
				parts, seen[part] = append(parts, part), true
			}
		}
	}
	return parts
}

// Revision is a hash of the names and the parts, whatever the order of the files.
func (m Manifest) Revision() string {
	digest := sha256.New()
	for _, file := range slices.SortedFunc(slices.Values(m), func(a, b File) int { return strings.Compare(a.Name, b.Name) }) {
		fmt.Fprintf(digest, "%q %v\n", file.Name, file.Parts)
	}
	return hex.EncodeToString(digest.Sum(nil))[:40]
}

// Check returns the first fault of a manifest, at its path below "files".
func (m Manifest) Check() error {
	if len(m) == 0 || len(m) > MaxFiles {
		return fault.New(fault.OutOfRange, "The upload has %d files.", len(m)).WithHint("Send 1 to %d.", MaxFiles).At("files")
	}
	names, sizes, parts := map[string]bool{}, map[string]int64{}, 0
	for i, file := range m {
		if !isPlainName(file.Name) {
			return fault.New(fault.InvalidInput, "%.80q is not the name of a file in the folder.", file.Name).
				WithHint("Use at most %d bytes, with no slash, backslash, control character or dot in front.", maxNameBytes).At(fmt.Sprintf("files.%d.name", i))
		}
		if names[file.Name] {
			return fault.New(fault.InvalidInput, "The upload lists %s twice.", file.Name).At(fmt.Sprintf("files.%d.name", i))
		}
		names[file.Name] = true
		for j, part := range file.Parts {
			if err := part.check(sizes); err != nil {
				return err.At(fmt.Sprintf("files.%d.parts.%d", i, j))
			}
			sizes[part.SHA256] = part.Bytes
		}
		parts += len(file.Parts)
	}
	if parts > MaxParts {
		return fault.New(fault.LimitExceeded, "The upload has %d parts, and the limit is %d.", parts, MaxParts).WithHint("Cut the files into larger parts.").At("files")
	}
	return nil
}

// check takes the sizes of the earlier parts by hash.
func (p Part) check(sizes map[string]int64) *fault.Error {
	earlier, repeated := sizes[p.SHA256]
	switch {
	case !hashPattern.MatchString(p.SHA256):
		return fault.New(fault.InvalidInput, "%.80q is no SHA-256.", p.SHA256).WithHint("Write it as 64 hexadecimal digits in lower case.")
	case p.Bytes < 1 || p.Bytes > MaxPartBytes:
		return fault.New(fault.OutOfRange, "A part has %d bytes.", p.Bytes).WithHint("Give each 1 byte to %s.", humanize.IBytes(MaxPartBytes))
	case repeated && earlier != p.Bytes:
		return fault.New(fault.InvalidInput, "Two parts of different sizes have the hash %s.", p.SHA256)
	}
	return nil
}

func isPlainName(name string) bool {
	return name != "" && len(name) <= maxNameBytes && name[0] != '.' && utf8.ValidString(name) &&
		!strings.ContainsFunc(name, func(r rune) bool { return r == '/' || r == '\\' || unicode.IsControl(r) })
}
