package s3

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/tiltyard/tiltyard/internal/blob"
)

// Scheme starts the URL of a Location.
const Scheme = "s3://"

var bucketPattern = regexp.MustCompile(`^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$`)

// Location is a bucket, or a folder in one.
type Location struct {
	Bucket string
	// Prefix is empty or ends with a slash.
	Prefix string
}

// ParseLocation reads s3://BUCKET or s3://BUCKET/FOLDER. Its errors do not quote the URL, into which
// people put credentials.
func ParseLocation(url string) (Location, error) {
	rest, ok := strings.CutPrefix(strings.TrimSpace(url), Scheme)
	if !ok {
		return Location{}, errors.New("a bucket is named as s3://BUCKET or s3://BUCKET/FOLDER")
	}
	bucket, prefix, _ := strings.Cut(rest, "/")
	if !bucketPattern.MatchString(bucket) {
		return Location{}, errors.New("a bucket's name has 3 to 63 lower-case letters, digits, dots and hyphens; its server and credentials are separate settings")
	}
	if prefix == "" {
		return Location{Bucket: bucket}, nil
	}
	prefix, err := blob.CleanFolder(prefix)
	if err != nil {
		return Location{}, fmt.Errorf(`the folder in the bucket %s may hold only letters, digits and "_-.+=@" between its slashes`, bucket)
	}
	return Location{Bucket: bucket, Prefix: prefix + "/"}, nil
}

// String returns the URL, with a slash at its end.
func (l Location) String() string { return Scheme + l.Bucket + "/" + l.Prefix }
