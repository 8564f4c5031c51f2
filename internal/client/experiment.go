package client

import (
	"context"
	"errors"
	"fmt"
)

// Experiment returns an experiment as it stands.
func (c *Client) Experiment(ctx context.Context, id string) (*Experiment, error) {
	response, err := GetExperiment(ctx, c, id)
	if err != nil {
		return nil, err
	}
	if response.Experiment == nil {
		return nil, Refusal{{Code: ErrorCodeNotFound, Message: fmt.Sprintf("You have no experiment %.60q.", id)}}
	}
	return response.Experiment, nil
}

// An ExperimentObserver is told how an experiment stands.
type ExperimentObserver interface {
	Update(*Experiment)
	// Lost is called once for each time that the connection is lost.
	Lost(cause error)
}

// FollowExperiment passes on an experiment's updates, also across lost connections. It returns the experiment once that
// has ended or waits for its owner's vote.
func (c *Client) FollowExperiment(ctx context.Context, id string, observer ExperimentObserver) (*Experiment, error) {
	return reconnecting(ctx, observer.Lost, func(connected func()) (*Experiment, error) {
		for response, err := range subscribe[ExperimentUpdatesResponse](ctx, c, ExperimentUpdates_Operation, &__ExperimentUpdatesInput{Id: id}) {
			if err != nil {
				return nil, err
			}
			connected()
			e := &response.Experiment
			observer.Update(e)
			if e.FinishedAt != nil || e.NextMatch() != nil {
				return e, nil
			}
		}
		return nil, c.unreachable(ctx, errors.New("the updates ended before the experiment"))
	})
}

// NextMatch returns the match that the experiment waits for its owner to judge, or nil.
func (e *Experiment) NextMatch() *ExperimentComparisonNextMatchComparisonMatch {
	if e.Comparison == nil || e.FinishedAt != nil {
		return nil
	}
	return e.Comparison.NextMatch
}
