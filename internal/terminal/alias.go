package terminal

import (
	"fmt"
	"io"

	"github.com/tiltyard/tiltyard/internal/client"
)

// Name writes a submission's slug, and beside it a display name that says more.
func Name(slug, displayName string) string {
	if displayName == slug {
		return slug
	}
	return slug + " (" + displayName + ")"
}

// NameOf is Name for a submission that may be missing.
func NameOf(s *client.Named, missing string) string {
	if s == nil {
		return missing
	}
	return Name(s.Slug, s.DisplayName)
}

// Aliases prints aliases with their targets, and then their warnings.
func Aliases(w io.Writer, aliases []client.Alias) error {
	if len(aliases) == 0 {
		_, err := fmt.Fprintln(w, "There is no alias. An admin makes one with `tiltyard alias set NAME SLUG`.")
		return err
	}
	table := NewTable(w, "Alias", "Submission")
	for _, alias := range aliases {
		table.Row(alias.Name, Name(alias.Submission.Slug, alias.Submission.DisplayName))
	}
	err := table.Flush()
	for _, alias := range aliases {
		for _, warning := range alias.Warnings {
			Say(w, "Warning: %s", Line(warning))
		}
	}
	return err
}
