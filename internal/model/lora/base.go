package lora

import (
	"regexp"
	"strings"
)

var (
	// cachePath is where the Hub's client keeps a snapshot, which trainers often record in place of the repo.
	cachePath = regexp.MustCompile(`models--([\w.-]+?)--([\w.-]+)[/\\]snapshots[/\\]([0-9a-f]{40})[/\\]?$`)
	// fourBitSuffix ends the names of the copies that Unsloth loads in the place of an original.
	fourBitSuffix = regexp.MustCompile(`(?i)(-unsloth)?-bnb-4bit$`)
)

// Base returns the model that the adapter says it was trained on: a repo, a path on its trainer's disk, or nothing.
func (c *Config) Base() (name, revision string) {
	name = strings.TrimSpace(c.file.Base)
	if match := cachePath.FindStringSubmatch(name); match != nil {
		return match[1] + "/" + match[2], match[3]
	}
	// Older versions of Unsloth sign the file there.
	if c.file.Revision == "unsloth" {
		return name, ""
	}
	return name, c.file.Revision
}

// Original returns the model of which a name says that it is a 4-bit copy, or nothing.
func Original(name string) string {
	if original := fourBitSuffix.ReplaceAllString(name, ""); original != name {
		return original
	}
	return ""
}
