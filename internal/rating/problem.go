package rating

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tiltyard/tiltyard/internal/rating/ldl"
)

// none stands for the unknown of something that the fit does not move.
const none = -1

// outside stands for the unknown of a row that came from another fit.
const outside = -2

// largeGroup is the most models of a group whose terms are ordered like any other unknown.
const largeGroup = 300

// problem is one fit in progress.
type problem struct {
	opts   Options
	models []model // by ascending ID
	index  map[ID]int32
	cells  []cell // by model a, model b, seat and bucket
	groups []group

	// unknowns counts those of the models, which are modelUnknowns, and those of the terms.
	unknowns, modelUnknowns int32
	pattern                 *ldl.Pattern
}

type model struct {
	id     ID
	record Record
	fixed  *Rating
	group  int
	// logit is the strength, with 0 at Center.
	logit float64
	// unknown is none for a fixed model, and for the one model that holds a group without any in place.
	unknown int32
}

// cell holds the battles that have the same predicted outcome, from the side of a, the lower index.
type cell struct {
	a, b int32
	// slot is where the matrices keep the entry that joins a and b, if both are unknowns.
	slot int32
	// seat is 1 if a sat first, -1 if b did, and 0 if that is ignored.
	seat, bucket       int8
	wins, losses, ties float64
}

func (c cell) battles() float64 { return c.wins + c.losses + c.ties }

func (c cell) samePair(other cell) bool { return c.a == other.a && c.b == other.b }

func newProblem(counts []Counts, opts Options) *problem {
	p := &problem{opts: opts}
	p.listModels(counts)
	p.mergeCells(counts)
	p.findGroups()
	p.modelUnknowns = p.unknowns
	p.addTerms()
	p.addPrior()
	return p
}

func (c Counts) empty() bool { return c.AWins == 0 && c.BWins == 0 && c.Ties == 0 }

func (p *problem) listModels(counts []Counts) {
	p.index = map[ID]int32{}
	for _, c := range counts {
		if !c.empty() {
			p.index[c.A], p.index[c.B] = 0, 0
		}
	}
	for i, id := range slices.Sorted(maps.Keys(p.index)) {
		p.index[id] = int32(i)
		p.models = append(p.models, model{id: id, unknown: none})
	}
	for k, row := range p.opts.Fixed {
		if i, ok := p.index[row.Model]; ok {
			p.models[i].fixed = &p.opts.Fixed[k]
			p.models[i].logit = (row.Value - Center) / PointsPerLogit
		}
	}
}

// mergeCells sorts and adds up the counts, so that their order cannot reach even the last bit of a rating.
func (p *problem) mergeCells(counts []Counts) {
	cells := make([]cell, 0, len(counts))
	for _, c := range counts {
		if c.empty() {
			continue
		}
		a, b := p.index[c.A], p.index[c.B]
		p.models[a].record.add(c.AWins, c.BWins, c.Ties)
		p.models[b].record.add(c.BWins, c.AWins, c.Ties)
		cells = append(cells, p.newCell(a, b, c))
	}
	slices.SortFunc(cells, compareCells)
	p.cells = cells[:0]
	for _, c := range cells {
		if n := len(p.cells); n > 0 && compareCells(p.cells[n-1], c) == 0 {
			last := &p.cells[n-1]
			last.wins, last.losses, last.ties = last.wins+c.wins, last.losses+c.losses, last.ties+c.ties
		} else {
			p.cells = append(p.cells, c)
		}
	}
}

func (r *Record) add(wins, losses, ties int) {
	r.Wins, r.Losses, r.Ties = r.Wins+wins, r.Losses+losses, r.Ties+ties
}

func (p *problem) newCell(a, b int32, counts Counts) cell {
	c := cell{a: a, b: b, wins: float64(counts.AWins), losses: float64(counts.BWins), ties: float64(counts.Ties)}
	if p.opts.Seat {
		c.seat = 1
	}
	if p.opts.Length {
		c.bucket = int8(counts.Bucket)
	}
	if a > b {
		c.a, c.b, c.wins, c.losses, c.seat, c.bucket = b, a, c.losses, c.wins, -c.seat, -c.bucket
	}
	return c
}

func compareCells(x, y cell) int {
	if x.a != y.a {
		return int(x.a - y.a)
	}
	if x.b != y.b {
		return int(x.b - y.b)
	}
	return cmp.Or(cmp.Compare(x.seat, y.seat), cmp.Compare(x.bucket, y.bucket))
}

func (p *problem) newUnknown() int32 {
	p.unknowns++
	return p.unknowns - 1
}

// addPrior adds the virtual ties. They have no seat and equal lengths, so an adjusted fit gives them
// cells of their own.
func (p *problem) addPrior() {
	if p.opts.Prior == 0 {
		return
	}
	share := make([]float64, len(p.models))
	for i, m := range p.models {
		battles := m.record.Battles()
		if m.fixed != nil {
			battles = max(battles, m.fixed.Battles())
		}
		share[i] = p.opts.Prior / float64(battles)
	}
	for first, end := 0, len(p.cells); first < end; {
		c, next, battles := p.cells[first], first, 0.0
		for ; next < end && p.cells[next].samePair(c); next++ {
			battles += p.cells[next].battles()
		}
		ties := battles * (share[c.a] + share[c.b])
		if c.seat == 0 && c.bucket == 0 {
			p.cells[first].ties += ties
		} else {
			p.cells = append(p.cells, cell{a: c.a, b: c.b, ties: ties})
		}
		first = next
	}
	p.addTermPriors()
}

// analyze finds the sparsity of the system, and each cell's place in it.
func (p *problem) analyze() error {
	pattern, err := ldl.Analyze(p.neighbors(), p.clique(), cmp.Or(p.opts.MaxEntries, DefaultMaxEntries))
	if err != nil {
		return err
	}
	p.pattern = pattern
	for k, c := range p.cells {
		if a, b := p.models[c.a].unknown, p.models[c.b].unknown; a != none && b != none {
			p.cells[k].slot = int32(p.pattern.Slot(a, b))
		}
	}
	return nil
}

func (p *problem) neighbors() [][]int32 {
	neighbors := make([][]int32, p.unknowns)
	join := func(a, b int32) {
		if a != none && b != none && a != b {
			neighbors[a], neighbors[b] = append(neighbors[a], b), append(neighbors[b], a)
		}
	}
	for k, c := range p.cells {
		if k == 0 || !c.samePair(p.cells[k-1]) {
			join(p.models[c.a].unknown, p.models[c.b].unknown)
		}
	}
	for _, m := range p.models {
		join(m.unknown, p.groups[m.group].seat.unknown)
		join(m.unknown, p.groups[m.group].length.unknown)
	}
	for _, g := range p.groups {
		join(g.seat.unknown, g.length.unknown)
	}
	for u, list := range neighbors {
		slices.Sort(list)
		neighbors[u] = slices.Compact(list)
	}
	return neighbors
}

// clique returns the unknowns of the live models, and of the terms of large groups. A term is joined to all of
// its group, which would slow the search for an order, but the terms of thousands of small groups would make the system dense.
func (p *problem) clique() []int32 {
	var clique []int32
	for _, g := range p.groups {
		if len(g.members) > largeGroup {
			clique = append(clique, g.seat.unknown, g.length.unknown)
		}
	}
	if p.opts.Live == nil && p.modelUnknowns <= allLiveUpTo {
		for _, m := range p.models {
			clique = append(clique, m.unknown)
		}
	}
	for _, id := range p.opts.Live {
		if i, ok := p.index[id]; ok {
			clique = append(clique, p.models[i].unknown)
		}
	}
	slices.Sort(clique)
	return slices.DeleteFunc(slices.Compact(clique), func(u int32) bool { return u == none })
}
