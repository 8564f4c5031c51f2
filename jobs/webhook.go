package jobs

import (
	"context"

	"github.com/riverqueue/river"

	"github.com/tiltyard/tiltyard/internal/logging"
	"github.com/tiltyard/tiltyard/internal/webhook"
)

// deliveriesAtOnce is how many receivers one process may be waiting for.
const deliveriesAtOnce = 16

// workDelivery never fails its job, since the sweep finds a delivery whose attempt was not recorded.
func (w *Workers) workDelivery(ctx context.Context, job *river.Job[webhook.Args]) error {
	logging.Failure(ctx, "an attempt at a webhook's delivery was not recorded", w.Webhooks.Attempt(ctx, job.Args), "delivery", job.Args.DeliveryID)
	return nil
}
