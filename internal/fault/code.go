package fault

// Code tells a program what kind of fault it met. The API's ErrorCode enum lists the same values.
type Code string

// Faults in a request.
const (
	InvalidInput    Code = "INVALID_INPUT"
	OutOfRange      Code = "OUT_OF_RANGE"
	InvalidTemplate Code = "INVALID_TEMPLATE"
	InvalidState    Code = "INVALID_STATE"
	NotFound        Code = "NOT_FOUND"
	Conflict        Code = "CONFLICT"
	Unauthenticated Code = "UNAUTHENTICATED"
	Forbidden       Code = "FORBIDDEN"
	QuotaExceeded   Code = "QUOTA_EXCEEDED"
	LimitExceeded   Code = "LIMIT_EXCEEDED"
	Expired         Code = "EXPIRED"
)

// Faults in fetching a model.
const (
	RepoNotFound     Code = "REPO_NOT_FOUND"
	RepoGated        Code = "REPO_GATED"
	RevisionNotFound Code = "REVISION_NOT_FOUND"
	FileNotFound     Code = "FILE_NOT_FOUND"
	HubUnavailable   Code = "HUB_UNAVAILABLE"
	RateLimited      Code = "RATE_LIMITED"
	DownloadCorrupt  Code = "DOWNLOAD_CORRUPT"
)

// Faults in a model.
const (
	UnsupportedArchitecture Code = "UNSUPPORTED_ARCHITECTURE"
	UnsupportedWeights      Code = "UNSUPPORTED_WEIGHTS"
	UnsupportedTokenizer    Code = "UNSUPPORTED_TOKENIZER"
	InvalidModel            Code = "INVALID_MODEL"
	ModelTooLarge           Code = "MODEL_TOO_LARGE"
)

// Faults in storing and serving.
const (
	DiskFull        Code = "DISK_FULL"
	StorageFailed   Code = "STORAGE_FAILED"
	ArtifactCorrupt Code = "ARTIFACT_CORRUPT"
	EngineFailed    Code = "ENGINE_FAILED"
	EmptyReply      Code = "EMPTY_REPLY"
	FilteredReply   Code = "FILTERED_REPLY"
	Overloaded      Code = "OVERLOADED"
	Timeout         Code = "TIMEOUT"
	Unavailable     Code = "UNAVAILABLE"
	Canceled        Code = "CANCELED"
	Internal        Code = "INTERNAL"
)
