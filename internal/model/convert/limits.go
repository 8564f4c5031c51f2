package convert

// OrDefaults returns the limits with every zero field at its default.
func (l Limits) OrDefaults() Limits { return withDefaults([]Limits{l}) }
