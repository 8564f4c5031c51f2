package rating

// carried returns the members of a group that are in Options.Carry, or else in Options.Reserve, and which it was.
func (p *problem) carried(g group) (carried []int32, values map[ID]float64) {
	for _, values = range []map[ID]float64{p.opts.Carry, p.opts.Reserve} {
		for _, i := range g.members {
			if _, ok := values[p.models[i].id]; ok {
				carried = append(carried, i)
			}
		}
		if len(carried) > 0 {
			break
		}
	}
	return carried, values
}

// origin returns the rating that a logit of 0 has in a group. Battles settle differences only, so it comes
// from the first that applies: the pin, the carried models, the fixed models, the center.
func (p *problem) origin(groupIndex int) float64 {
	if pin := p.opts.Pin; pin != nil {
		if i, ok := p.index[pin.Model]; ok && p.models[i].group == groupIndex {
			return pin.Value - PointsPerLogit*p.models[i].logit
		}
	}
	g := p.groups[groupIndex]
	var sum float64
	if carried, values := p.carried(g); len(carried) > 0 {
		for _, i := range carried {
			sum += values[p.models[i].id] - PointsPerLogit*p.models[i].logit
		}
		return sum / float64(len(carried))
	}
	if g.held {
		return Center
	}
	for _, i := range g.members {
		sum += p.models[i].logit
	}
	return Center - PointsPerLogit*sum/float64(len(g.members))
}
