package rating

import (
	"cmp"
	"slices"
)

// group is a set of models that battles connect, directly or through others.
type group struct {
	label   ID
	members []int32 // the models that are not fixed
	// held is set when the group has fixed models, and mixed when they come from different groups.
	held, mixed bool
	heldLabel   ID
	// ground is the model that stays in place when none is fixed.
	ground int32
	// first is the model with the lowest index, fixed or not.
	first int32
	// battles leaves out the virtual ties.
	battles int
	terms
}

// findGroups sorts the models into groups and gives out their unknowns.
func (p *problem) findGroups() {
	sets := p.connect()
	byRoot := map[int32]int{}
	for i := range int32(len(p.models)) {
		m, root := &p.models[i], sets.find(i)
		if _, ok := byRoot[root]; !ok {
			byRoot[root] = len(p.groups)
			p.groups = append(p.groups, group{label: m.id, first: i})
		}
		m.group = byRoot[root]
		g := &p.groups[m.group]
		if m.fixed == nil {
			g.members = append(g.members, i)
			continue
		}
		g.mixed = g.mixed || g.held && g.heldLabel != m.fixed.Group
		g.held, g.heldLabel, g.label = true, m.fixed.Group, min(g.label, m.fixed.Group)
	}
	for k := range p.groups {
		g := &p.groups[k]
		g.ground = none
		if !g.held {
			// The best-known model gives the best-conditioned system.
			g.ground = slices.MaxFunc(g.members, func(a, b int32) int {
				return cmp.Compare(p.models[a].record.Battles(), p.models[b].record.Battles())
			})
		}
		for _, i := range g.members {
			if i != g.ground {
				p.models[i].unknown = p.newUnknown()
			}
		}
	}
}

// connect joins the models that met, and the fixed ones that an earlier board had in one group.
func (p *problem) connect() disjointSets {
	sets := make(disjointSets, len(p.models))
	for i := range sets {
		sets[i] = int32(i)
	}
	for _, c := range p.cells {
		sets.join(c.a, c.b)
	}
	lastHeld := map[ID]int32{}
	for i, m := range p.models {
		if m.fixed == nil {
			continue
		}
		if other, ok := lastHeld[m.fixed.Group]; ok {
			sets.join(other, int32(i))
		}
		lastHeld[m.fixed.Group] = int32(i)
	}
	return sets
}

// disjointSets holds each element's parent; a root is its own.
type disjointSets []int32

func (s disjointSets) find(i int32) int32 {
	for s[i] != i {
		s[i] = s[s[i]]
		i = s[i]
	}
	return i
}

func (s disjointSets) join(a, b int32) {
	a, b = s.find(a), s.find(b)
	s[max(a, b)] = min(a, b)
}
