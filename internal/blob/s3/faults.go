package s3

import (
	"context"
	"errors"
	"net/http"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/tiltyard/tiltyard/internal/fault"
)

// storageFault hides the SDK's error, which names the server, behind a fault. It keeps nil.
func storageFault(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	switch status, code := httpStatus(err), errorCode(err); {
	case status == http.StatusInsufficientStorage, code == "QuotaExceeded", code == "XMinioAdminBucketQuotaExceeded":
		return fault.New(fault.DiskFull, "The artifact store is full.").
			WithHint("Tear down submissions that are no longer needed, or ask the operator for more space.").WithCause(err).Retry(0)
	case status < http.StatusMultipleChoices, status >= http.StatusInternalServerError, status == http.StatusTooManyRequests,
		code == "RequestTimeout", code == "ExpiredToken", code == "NoSuchUpload", code == "IncompleteBody":
		return fault.New(fault.StorageFailed, "The artifact store is not answering.").WithCause(err).Retry(0)
	default:
		return fault.New(fault.StorageFailed, "The artifact store refused the request (%s).", code).
			WithHint("The operator can check the bucket and its credentials; the server's log has the cause.").WithCause(err)
	}
}

// httpStatus is zero for a request that got no answer.
func httpStatus(err error) int {
	if response, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && response.Response != nil && response.Response.Response != nil {
		return response.HTTPStatusCode()
	}
	return 0
}

func errorCode(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return api.ErrorCode()
	}
	return ""
}
