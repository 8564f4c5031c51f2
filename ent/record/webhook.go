package record

// WebhookEvent is a kind of event that a webhook can hear of.
type WebhookEvent string

// The events.
const (
	EventRunFinished       WebhookEvent = "RUN_FINISHED"
	EventStatusChanged     WebhookEvent = "SUBMISSION_STATUS_CHANGED"
	EventBelowGate         WebhookEvent = "SUBMISSION_BELOW_GATE"
	EventExperimentDecided WebhookEvent = "EXPERIMENT_DECIDED"
	EventAliasMoved        WebhookEvent = "ALIAS_MOVED"
	EventPing              WebhookEvent = "WEBHOOK_PING"
)
