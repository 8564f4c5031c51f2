package logging

import (
	"regexp"
	"strings"
)

// Our own messages hold none of these. The errors of drivers and of the network do, and logs travel
// further than the server's settings.
var scrubs = []struct {
	// clue is a set of characters of which a match needs one. It spares most texts the pattern.
	clue    string
	pattern *regexp.Regexp
	with    string
}{
	{"_-", regexp.MustCompile(`\b(?:tyv?_|hf_|sk-)[\w.-]{20,}`), "[secret]"},
	{" ", regexp.MustCompile(`(?i)\b(bearer |password=)\S{8,}`), "$1[secret]"},
	{"/", regexp.MustCompile(`\b([a-z][a-z0-9+]*://)[^\s"'<>]*[^\s"'<>.,:)]`), "$1[address]"},
	{" ", regexp.MustCompile(`\b(lookup|dial tcp[46]?|dial udp[46]?) [^\s:\[]+\.[^\s:]+(?::\d+)?`), "$1 [address]"},
	{".:", regexp.MustCompile(`(?:\b\d{1,3}(?:\.\d{1,3}){3}\b|\[[0-9a-f]*:[0-9a-f]*:[0-9a-f:.]*(?:%\w+)?\])(?::\d+)?(?: \([\w.-]+\))?`), "[address]"},
	{" ", regexp.MustCompile(`\b(?:SELECT\s.*\bFROM|INSERT INTO|UPDATE\s.*\bSET|DELETE FROM)\s.*`), "[statement]"},
}

func scrub(text string) string {
	for _, s := range scrubs {
		if strings.ContainsAny(text, s.clue) && s.pattern.MatchString(text) {
			text = s.pattern.ReplaceAllString(text, s.with)
		}
	}
	return text
}
