package blob

import (
	"fmt"
	"regexp"
	"strings"
)

const maxKeyBytes = 1000

// Names that start with a dot are left to the backends, and so no key can climb out of the store.
var keyPattern = regexp.MustCompile(`^[\w-][\w.+=@-]*(/[\w-][\w.+=@-]*)*$`)

// CheckKey refuses a key that not every backend can hold. Its names are ASCII letters, digits and
// "_-.+=@", and start with a letter, a digit, "_" or "-".
func CheckKey(key string) error {
	if len(key) > maxKeyBytes || !keyPattern.MatchString(key) {
		return fmt.Errorf("blob: %q is not a valid key", key)
	}
	return nil
}

// CleanFolder drops a folder's trailing slash and checks it like a key. It refuses the empty folder.
func CleanFolder(folder string) (string, error) {
	folder = strings.TrimSuffix(folder, "/")
	return folder, CheckKey(folder)
}
