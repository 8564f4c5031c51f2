// Licenses writes the licenses of all that the binary links and embeds into a folder, for `make dist`.
// It runs at the top of the checkout, compiles nothing, and fails if a license cannot be found.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
)

func main() {
	out := flag.String("out", "", "the folder to write")
	cxxRuntime := flag.String("cxx-runtime", "", "a pattern for the license files of libstdc++ and libgcc, if they are in no usual place")
	flag.Parse()
	if *out == "" {
		log.Fatal("name the folder to write with -out")
	}
	err := errors.Join(writeGo(*out, "./cmd/tiltyard"), writeBundle(*out, "internal/server/console/bundle"))
	// Only on Linux is the C++ runtime linked statically.
	if runtime.GOOS == "linux" {
		err = errors.Join(err, writeCXXRuntime(*out, *cxxRuntime))
	}
	if err != nil {
		log.Fatal(err)
	}
}

// licenseName matches files such as LICENSE.md and COPYING, and folders such as THIRD_PARTY_LICENSES.
var licenseName = regexp.MustCompile(`(?i)licen[sc]e|^(copying|notice|patents)`)

// sourceName matches what is code, whatever its name.
var sourceName = regexp.MustCompile(`\.(go|[cm]?[jt]s|map)$`)

// copyLicenses copies the license files that lie directly in a folder, and reports whether it has any.
func copyLicenses(from, to string) (found bool, err error) {
	entries, err := os.ReadDir(from)
	if err != nil {
		return false, err
	}
	for _, entry := range entries {
		if !licenseName.MatchString(entry.Name()) || sourceName.MatchString(entry.Name()) {
			continue
		}
		found = true
		err := fs.WalkDir(os.DirFS(from), entry.Name(), func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			return copyFile(filepath.Join(from, name), filepath.Join(to, name))
		})
		if err != nil {
			return false, err
		}
	}
	return found, nil
}

func copyFile(from, to string) error {
	text, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return writeFile(to, text)
}

func writeFile(path string, text []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o644)
}

func output(dir, program string, args ...string) ([]byte, error) {
	command := exec.Command(program, args...)
	command.Dir, command.Stderr = dir, os.Stderr
	text, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", program, strings.Join(args, " "), err)
	}
	return text, nil
}

// cxxRuntimePlaces are where Debian, Fedora and Arch keep GCC's license with its Runtime Library Exception.
var cxxRuntimePlaces = [][]string{
	{"/usr/share/doc/libstdc++6/copyright", "/usr/share/common-licenses/GPL-3"},
	{"/usr/share/licenses/libgcc/COPYING*"},
	{"/usr/share/licenses/gcc-libs/*"},
}

func writeCXXRuntime(out, pattern string) error {
	places := cxxRuntimePlaces
	if pattern != "" {
		places = [][]string{{pattern}}
	}
	for _, patterns := range places {
		if first, _ := filepath.Glob(patterns[0]); len(first) == 0 {
			continue
		}
		var err error
		for _, pattern := range patterns {
			files, _ := filepath.Glob(pattern) // A malformed pattern matches nothing.
			for _, file := range files {
				err = errors.Join(err, copyFile(file, filepath.Join(out, "c++-runtime", filepath.Base(file))))
			}
		}
		return err
	}
	return errors.New("the license of libstdc++ and libgcc was not found: name its files with CXX_LICENSES=PATTERN")
}
