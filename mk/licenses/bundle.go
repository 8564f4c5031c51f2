package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
)

// fonts are the packages with the licenses of the fonts inside GraphiQL's style sheet. Its Roboto is
// from before that font changed from the Apache License to the Open Font License.
var fonts = []string{"@fontsource/roboto@5.0", "@fontsource/fira-code@5"}

// writeBundle writes the licenses of the npm packages whose files are in the bundle folder. GraphiQL's
// script has its dependencies built in and their notices stripped, so npm installs them all to be read.
func writeBundle(out, bundle string) error {
	packages, err := bundled(bundle)
	if err != nil || len(packages) == 0 {
		return err
	}
	scratch, err := os.MkdirTemp("", "tiltyard-licenses-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	install := []string{"install", "--prefix", ".", "--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline", "--loglevel=error"}
	if _, err := output(scratch, "npm", slices.Concat(install, packages, fonts)...); err != nil {
		return err
	}
	listing, err := output(scratch, "npm", "query", ":root *")
	if err != nil {
		return err
	}
	var installed []struct {
		Name, Version, Path string
		License             any
	}
	if err := json.Unmarshal(listing, &installed); err != nil {
		return fmt.Errorf("read npm query: %w", err)
	}
	for _, p := range installed {
		to := filepath.Join(out, "graphiql", p.Name+"@"+p.Version)
		found, err := copyLicenses(p.Path, to)
		switch {
		case err != nil:
			return err
		case found:
			continue
		case p.License == nil:
			return fmt.Errorf("%s has no license", p.Name)
		}
		// Some packages ship no text, and name their license and author only here.
		if err := copyFile(filepath.Join(p.Path, "package.json"), filepath.Join(to, "package.json")); err != nil {
			return err
		}
	}
	return nil
}

// bundled lists the pinned packages whose file has been fetched, and is therefore embedded.
func bundled(bundle string) (packages []string, err error) {
	text, err := os.ReadFile(filepath.Join(bundle, "pins.json"))
	if err != nil {
		return nil, err
	}
	var pins []struct{ Package, Path string }
	if err := json.Unmarshal(text, &pins); err != nil {
		return nil, fmt.Errorf("read pins.json: %w", err)
	}
	for _, pin := range pins {
		if _, err := os.Stat(filepath.Join(bundle, path.Base(pin.Path))); err == nil {
			packages = append(packages, pin.Package)
		}
	}
	return packages, nil
}
