package app

import (
	"context"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/statuschange"
	"github.com/tiltyard/tiltyard/internal/health"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/submission"
)

func (s ArenaSettings) rest() health.Rest { return health.Rest{After: s.RestAfter, For: s.RestFor} }

func (a *App) healthMonitor() *health.Monitor {
	s, arena := a.Services, a.config.Arena
	return &health.Monitor{
		DB: s.DB, Rest: arena.rest(), RetireAfter: a.config.Submissions.UnhealthyAfter,
		HideFor: arena.BattleTimeout + arena.VoteWithin, Pool: s.Submissions.TakesBattles,
		Ask: func(ctx context.Context, sub *ent.Submission) health.Attempt {
			if sub.Private {
				return s.Chat.Check(ctx, sub, 0)
			}
			// One that is too slow for battles would otherwise come back from every rest.
			return s.Chat.Check(ctx, sub, arena.RedrawAfter)
		},
		Retire: func(ctx context.Context, tx *store.Tx, id, detail string) (bool, error) {
			return submission.Retire(ctx, tx, id, submission.Cause{Reason: statuschange.ReasonUnhealthy, Detail: detail})
		},
	}
}
