package training

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/battle"
	"github.com/tiltyard/tiltyard/ent/recordedreply"
	"github.com/tiltyard/tiltyard/ent/voter"
	"github.com/tiltyard/tiltyard/internal/preference"
)

// uploadVoters holds the server's voters that some uploaded pairs point to.
type uploadVoters struct {
	// byName has each by their id, and by the uploader's name for them.
	byName map[string]*ent.Voter
	// bySource has them by the id of a battle or a recorded reply. An export names those even where it names no voter.
	bySource map[string]*ent.Voter
}

// sourceOf returns the battle or the reply with which the id of an exported pair ends.
func sourceOf(p preference.Pair) string { return p.ID[strings.LastIndex(p.ID, ":")+1:] }

func (u uploadVoters) of(p preference.Pair) (v *ent.Voter, named bool) {
	if v := u.byName[p.Voter]; v != nil && p.Voter != "" {
		return v, true
	}
	return cmp.Or(u.bySource[sourceOf(p)], u.bySource[p.Chat]), false
}

func findVoters(ctx context.Context, client *ent.Client, uploader string, pairs []preference.Pair) (uploadVoters, error) {
	var names, sources []string
	for _, p := range pairs {
		names, sources = append(names, p.Voter), append(sources, sourceOf(p), p.Chat)
	}
	u := uploadVoters{map[string]*ent.Voter{}, map[string]*ent.Voter{}}
	named, err := client.Voter.Query().Where(voter.Or(voter.IDIn(names...), voter.And(voter.DeveloperID(uploader), voter.NameIn(names...)))).All(ctx)
	if err != nil {
		return u, fmt.Errorf("find the voters that a file names: %w", err)
	}
	for _, v := range named {
		u.byName[v.ID] = v
		if v.DeveloperID == uploader {
			u.byName[v.Name] = v
		}
	}
	replies, err := client.RecordedReply.Query().Where(recordedreply.IDIn(sources...)).WithVoter().All(ctx)
	if err != nil {
		return u, fmt.Errorf("find the replies that a file names: %w", err)
	}
	for _, reply := range replies {
		u.bySource[reply.ID] = reply.Edges.Voter
	}
	battles, err := client.Battle.Query().Where(battle.IDIn(sources...)).WithVoter().All(ctx)
	if err != nil {
		return u, fmt.Errorf("find the battles that a file names: %w", err)
	}
	for _, b := range battles {
		u.bySource[b.ID] = b.Edges.Voter
	}
	return u, nil
}
