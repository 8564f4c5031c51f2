package harness

import (
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
)

// raceEnabled reports whether the tests were built with -race.
func raceEnabled() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// raceOptions sends the detector's reports to files, since an engine's standard error reaches no log.
func (s *Server) raceOptions() string {
	return "GORACE=atexit_sleep_ms=0 log_path='" + filepath.Join(s.raceReports, "race") + "'"
}

// races returns what the race detector has reported of the server and of its engines.
func (s *Server) races() string {
	var all strings.Builder
	reports, _ := os.ReadDir(s.raceReports) // The folder lasts as long as the test.
	for _, report := range reports {
		text, _ := os.ReadFile(filepath.Join(s.raceReports, report.Name()))
		all.Write(text)
	}
	return all.String()
}
