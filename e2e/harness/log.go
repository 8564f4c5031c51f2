package harness

import (
	"regexp"
	"slices"
	"strings"
)

// errorLine matches an ERROR line in either log format, a crash, and a report of the race detector.
var errorLine = regexp.MustCompile(`(?m)^(time=\S+ level=ERROR |\{"time":"[^"]+","level":"ERROR"|panic: |fatal error: |WARNING: DATA RACE).*$`)

// ExpectError allows the ERROR lines that hold the text. Any other in the server's log fails its test.
func (s *Server) ExpectError(text string) { s.expectedErrors = append(s.expectedErrors, text) }

// ExpectDatabaseOutage allows the errors that the job queue's own services log while they try to reach the database again.
func (s *Server) ExpectDatabaseOutage() {
	for _, service := range []string{"notifier.", "producer:", "maintenance.", "jobcompleter.", "leadership."} {
		s.ExpectError(`msg="` + service)
	}
}

// UnexpectedErrors returns the lines of the log that tell of an error, but for those that ExpectError allows.
func (s *Server) UnexpectedErrors() []string {
	return slices.DeleteFunc(errorLine.FindAllString(s.Log(), -1), func(line string) bool {
		return slices.ContainsFunc(s.expectedErrors, func(text string) bool { return strings.Contains(line, text) })
	})
}
