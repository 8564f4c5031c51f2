// Package version names this build.
package version

import (
	"cmp"
	"runtime/debug"
)

// release is set by -ldflags "-X github.com/tiltyard/tiltyard/internal/version.release=v1.2.3".
var release string

// String returns the release that the linker was given, else the module version that the go command
// stamped, which for an untagged commit holds its date and hash, else "devel".
func String() string {
	var stamped string
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "(devel)" {
		stamped = info.Main.Version
	}
	return cmp.Or(release, stamped, "devel")
}
