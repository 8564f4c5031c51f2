package settings

import (
	"regexp"
	"strings"
)

// Released servers start from config files that were pasted from a page or a chat, which no YAML library reads.

var (
	markdownFence = regexp.MustCompile("(?s)\\A(\\s*)```\\w*(\n.*\n)```\\s*\\z")
	// syntaxSpace matches a line's indentation, with a no-break space after its key or its dash.
	syntaxSpace = regexp.MustCompile(`(?m)^[ \t\x{a0}]*(([\w-]+:|-)\x{a0})?`)
	plainSpaces = strings.NewReplacer("\t", "    ", "\u00a0", " ")
)

// withoutFence keeps every line's number.
func withoutFence(text string) string { return markdownFence.ReplaceAllString(text, "$1$2") }

// withPlainSpaces is only for a text that YAML has refused, since it cannot tell indentation from a block's own spaces.
func withPlainSpaces(text string) string {
	return syntaxSpace.ReplaceAllStringFunc(text, plainSpaces.Replace)
}
