package s3

import (
	"context"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
)

// encodingUnsigned leaves Accept-Encoding out of a signature. Google Cloud Storage, like some proxies, adds to that
// header before it checks. The protocol asks for no more than the host and the x-amz- headers to be signed.
type encodingUnsigned struct{ awss3.HTTPSignerV4 }

func (s encodingUnsigned) SignHTTP(
	ctx context.Context, credentials aws.Credentials, r *http.Request, payloadHash, service, region string, at time.Time, options ...func(*v4.SignerOptions),
) error {
	const header = "Accept-Encoding"
	if encoding := r.Header.Get(header); encoding != "" {
		r.Header.Del(header)
		defer r.Header.Set(header, encoding)
	}
	return s.HTTPSignerV4.SignHTTP(ctx, credentials, r, payloadHash, service, region, at, options...)
}
