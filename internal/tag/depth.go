package tag

import (
	"slices"
	"strings"

	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

const depthPrefix = "depth:"

// Depth returns the tag for the number of messages that the user has written. It takes none as one.
func Depth(c prompt.Conversation) string {
	turns := 0
	for _, message := range c.Messages {
		if message.Sender == prompt.User {
			turns++
		}
	}
	switch {
	case turns <= 1:
		return depthPrefix + "1"
	case turns <= 4:
		return depthPrefix + "2-4"
	case turns <= 9:
		return depthPrefix + "5-9"
	case turns <= 24:
		return depthPrefix + "10-24"
	}
	return depthPrefix + "25+"
}

// IsDepth reports whether the tag is one that the server gives.
func IsDepth(tag string) bool { return strings.HasPrefix(tag, depthPrefix) }

// OnlyDepth returns the tags that are not an app's own.
func OnlyDepth(tags []string) []string {
	return slices.DeleteFunc(slices.Clone(tags), func(tag string) bool { return !IsDepth(tag) })
}

// Visible splits stored tags for a viewer who may see their row. A voter's token gets only the depth, since the others are the app's own.
func Visible(v viewer.Viewer, joined string) []string {
	if v.IsToken() {
		return OnlyDepth(Split(joined))
	}
	return Split(joined)
}
