package rating

// carried returns the members of a group that are in Options.Carry.
func (p *problem) carried(g group) []int32 {
	var carried []int32
	for _, i := range g.members {
		if _, ok := p.opts.Carry[p.models[i].id]; ok {
			carried = append(carried, i)
		}
	}
	return carried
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
	if carried := p.carried(g); len(carried) > 0 {
		for _, i := range carried {
			sum += p.opts.Carry[p.models[i].id] - PointsPerLogit*p.models[i].logit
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
