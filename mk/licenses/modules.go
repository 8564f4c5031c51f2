package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// goPackage is what go list says of a package.
type goPackage struct {
	Dir, Root        string
	CFiles, CXXFiles []string
	// Module is nil in the standard library.
	Module *struct {
		Path, Version, Dir string
		Main               bool
	}
}

// writeGo writes the licenses of Go and of each module that a program links. A module may hold the code of
// others, as one does llama.cpp, so it looks in every folder between a package and the top of its module.
func writeGo(out, program string) error {
	listing, err := output(".", "go", "list", "-deps", "-json=Dir,Root,CFiles,CXXFiles,Module", program)
	if err != nil {
		return err
	}
	for decoder := json.NewDecoder(bytes.NewReader(listing)); decoder.More(); {
		var p goPackage
		if err := decoder.Decode(&p); err != nil {
			return fmt.Errorf("read go list: %w", err)
		}
		switch {
		case p.Module == nil:
			err = writePackage(p.Dir, p.Root, filepath.Join(out, "go"), nil)
		case !p.Module.Main:
			err = writePackage(p.Dir, p.Module.Dir, filepath.Join(out, "modules", p.Module.Path+"@"+p.Module.Version), slices.Concat(p.CFiles, p.CXXFiles))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func writePackage(dir, top, to string, cSources []string) error {
	inside, err := filepath.Rel(top, dir)
	if err != nil {
		return err
	}
	for _, name := range cSources {
		if err := writeNotice(filepath.Join(dir, name), filepath.Join(to, inside, name+".NOTICE")); err != nil {
			return err
		}
	}
	licensed := false
	for folder := inside; ; folder = filepath.Dir(folder) {
		found, err := copyLicenses(filepath.Join(top, folder), filepath.Join(to, folder))
		if err != nil {
			return err
		}
		licensed = licensed || found
		if folder == "." {
			break
		}
	}
	if !licensed {
		return fmt.Errorf("%s has no license", dir)
	}
	return nil
}

var cComment = regexp.MustCompile(`(?m)(?s:/\*.*?\*/)|(?:^[ \t]*//.*\n)+`)

// writeNotice keeps the first comment of a C or C++ file that speaks of copyright. SQLite, and what
// llama.cpp has taken from others, state their terms only there.
func writeNotice(source, to string) error {
	text, err := os.ReadFile(source)
	if err != nil {
		return err
	}
	for rest := text; ; {
		at := cComment.FindIndex(rest)
		if at == nil {
			return nil
		}
		if comment := rest[at[0]:at[1]]; strings.Contains(strings.ToLower(string(comment)), "copyright") {
			return writeFile(to, comment)
		}
		rest = rest[at[1]:]
	}
}
