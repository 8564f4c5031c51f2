// Package logs imports other arenas' battle logs into the history, and exports this arena's battles.
// The formats of the files are in battlelog.
package logs

import (
	"sync"

	"github.com/tiltyard/tiltyard/internal/arena/board"
	"github.com/tiltyard/tiltyard/internal/battlelog"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/submission"
)

// Service imports and exports. Any goroutine may use it.
//
// An installation runs one import, or deletion of one, at a time, and refuses a second. Within a process that
// is the importing lock, and between processes the one row of battle_imports that is not DONE. Either shows whole
// or not at all, even after a crash. Exports take no lock.
type Service struct {
	db          *store.DB
	boards      *board.Cache
	submissions *submission.Service
	limits      battlelog.Options
	importing   sync.Mutex
}

// New returns a Service that holds imported files to the limits given.
func New(db *store.DB, boards *board.Cache, submissions *submission.Service, limits battlelog.Options) *Service {
	return &Service{db: db, boards: boards, submissions: submissions, limits: limits}
}
