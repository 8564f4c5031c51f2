// Package id makes the ids of rows. An id names its table, and ids sort by the time of their making.
package id

import (
	"encoding/base32"
	"strings"

	"github.com/google/uuid"
)

// The alphabet is in ASCII order, so that ids sort as their bytes do, and it is legal in DNS labels.
var encoding = base32.NewEncoding("0123456789abcdefghjkmnpqrstvwxyz").WithPadding(base32.NoPadding)

// New returns an id such as "run_06fh3k0a9dv2b7xq4m8c1ztn5w".
func New(prefix string) string {
	u := uuid.Must(uuid.NewV7())
	return prefix + "_" + encoding.EncodeToString(u[:])
}

// Prefix returns the part of an id that names its table.
func Prefix(id string) string {
	prefix, _, _ := strings.Cut(id, "_")
	return prefix
}
