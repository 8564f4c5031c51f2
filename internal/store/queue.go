package store

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"sync"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"
)

// inserter is a River client that only enqueues. Its first use makes it.
type inserter struct {
	once   sync.Once
	client *river.Client[*sql.Tx]
	err    error
}

// Enqueue adds a job, which workers see once the transaction has committed.
func (tx *Tx) Enqueue(ctx context.Context, args river.JobArgs, opts *river.InsertOpts) error {
	in := &tx.db.inserter
	in.once.Do(func() {
		in.client, in.err = river.NewClient(tx.db.Queue, &river.Config{
			Logger: slog.New(slog.DiscardHandler), Hooks: []rivertype.Hook{river.HookInsertBeginFunc(skipScheduler)},
		})
	})
	if in.err != nil {
		return fmt.Errorf("open the job queue: %w", in.err)
	}
	_, err := in.client.InsertTx(ctx, tx.SQL, args, opts)
	return err
}

// skipScheduler lets workers fetch a delayed job as soon as it is due. River's scheduler would add up
// to five seconds, and far more while a dead process is still its leader.
func skipScheduler(_ context.Context, job *rivertype.JobInsertParams) error {
	job.State = rivertype.JobStateAvailable
	return nil
}
