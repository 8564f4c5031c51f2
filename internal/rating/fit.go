package rating

import (
	"context"
	"errors"
	"iter"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/rating/ldl"
)

const (
	// DefaultPrior is the Options.Prior that a board should normally have.
	DefaultPrior = 1.0
	// DefaultMaxEntries keeps the matrices of a fit under about 1 GB.
	DefaultMaxEntries = 30_000_000
	// allLiveUpTo is the most models that are all taken as live when the caller names none.
	allLiveUpTo = 1000

	leastPrior, greatestPrior = 1e-6, 1e6
)

// Options are the settings of a fit. The zero value is plain maximum likelihood, centered on 1000.
type Options struct {
	// Prior is the number of virtual ties that each model gets, spread over the opponents it met: 0, or
	// from 1e-6 to 1e6. With 0 a model that never lost has no finite rating and the fit fails; a large
	// one pulls opponents together.
	Prior float64
	// Seat and Length give each group a term for the first seat and one for Counts.Bucket. The adjusted board has both.
	Seat, Length bool
	// Voters yields the counts of one voter after another, so that errors allow for voters. They are a part of
	// the counts of the fit, and whatever they leave is taken as independent votes. It may reuse its slice. With
	// over 512 voters, their order has a small effect on the errors.
	Voters iter.Seq[[]Counts]
	// VotersOf, in place of Voters, takes the voters' part of the errors from a board of nearly the same counts,
	// which saves a pass over them all.
	VotersOf *Board
	// Live lists the models among which every Difference is exact, at a cost that grows with the cube of
	// their number. Nil means all models if there are at most 1,000, and otherwise none.
	Live []ID
	// Fixed holds rows of earlier boards whose ratings are taken as known. Those models get no row on
	// the new board. Value, Group and Record are read.
	Fixed []Rating
	// Carry holds the last ratings of the settled live models. Each group is shifted to keep their mean.
	Carry map[ID]float64
	// Reserve is carried in a group that has no model in Carry, such as one whose settled models have all retired.
	Reserve map[ID]float64
	// Pin shifts one model's group to give that model a chosen rating, whatever Carry says. It does
	// nothing while the model is not in the counts.
	Pin *Pin
	// MaxEntries limits the size of the factored system, at 28 bytes an entry; 0 means DefaultMaxEntries.
	// A fit needs about the number of models times the number that were live at once.
	MaxEntries int
}

// Pin is the rating that the operator gave a model.
type Pin struct {
	Model ID
	Value float64
}

// Fit rates every model that has a battle in counts and is not fixed. With no battles the board is empty.
// Where no finite ratings exist the fault wraps an *UnboundedError.
func Fit(ctx context.Context, counts []Counts, opts Options) (*Board, error) {
	if err := errors.Join(opts.validate(), validateCounts(counts)); err != nil {
		return nil, err
	}
	p := newProblem(counts, opts)
	if opts.Prior == 0 {
		if err := p.checkBounded(); err != nil {
			return nil, err
		}
	}
	board, err := p.fit(ctx)
	switch {
	case errors.Is(err, ldl.ErrTooDense):
		return nil, fault.New(fault.LimitExceeded,
			"These %d models met too many different opponents to be rated together.", len(p.models)).
			WithHint("Rate fewer models at once.").WithCause(err)
	case errors.Is(err, ldl.ErrSingular), errors.Is(err, errDiverged):
		return nil, fault.New(fault.InvalidInput, "These battles do not determine finite ratings.").
			WithHint("Use a larger prior, or add battles.").WithCause(err)
	}
	return board, err
}

func (p *problem) fit(ctx context.Context) (*Board, error) {
	if err := p.analyze(); err != nil {
		return nil, err
	}
	hessian, err := p.maximize(ctx)
	if err != nil {
		return nil, err
	}
	voters, err := p.influences(ctx, hessian)
	if err != nil {
		return nil, err
	}
	return p.board(ctx, voters)
}

func (o Options) validate() error {
	if err := ValidatePrior(o.Prior); err != nil {
		return err
	}
	ok := o.Pin == nil || finite(o.Pin.Value)
	for _, row := range o.Fixed {
		ok = ok && finite(row.Value)
	}
	for _, carry := range []map[ID]float64{o.Carry, o.Reserve} {
		for _, value := range carry {
			ok = ok && finite(value)
		}
	}
	if !ok {
		return fault.New(fault.InvalidInput, "A pinned, fixed or carried rating is not a finite number.")
	}
	return nil
}

// ValidatePrior returns the fault that Fit would for this Options.Prior, or nil.
func ValidatePrior(prior float64) error {
	if prior == 0 || prior >= leastPrior && prior <= greatestPrior {
		return nil
	}
	return fault.New(fault.OutOfRange, "The prior is %v, but must be 0 or from 0.000001 to 1000000.", prior).At("prior")
}

func validateCounts(counts []Counts) error {
	for _, c := range counts {
		switch {
		case c.A == c.B:
			return fault.New(fault.InvalidInput, "Model %d is counted against itself.", c.A)
		case min(c.AWins, c.BWins, c.Ties) < 0:
			return fault.New(fault.InvalidInput, "Models %d and %d have a negative count.", c.A, c.B)
		case c.Bucket < -MaxBucket || c.Bucket > MaxBucket:
			return fault.New(fault.OutOfRange, "Models %d and %d have the unknown length bucket %d.", c.A, c.B, c.Bucket)
		}
	}
	return nil
}
