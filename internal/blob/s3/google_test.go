//go:build cluster

package s3_test

import (
	"bytes"
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/blob"
	"github.com/tiltyard/tiltyard/internal/blob/blobtest"
	"github.com/tiltyard/tiltyard/internal/blob/s3/s3test"
)

// likeGoogle does to a request what the XML API of Google Cloud Storage is reported to do. MinIO then checks the signature.
func likeGoogle(w http.ResponseWriter, r *http.Request, server http.Handler) {
	if r.Method == http.MethodPost && r.URL.Query().Has("delete") {
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprint(w, "<Error><Code>NotImplemented</Code><Details>POST ?delete is not implemented for objects.</Details></Error>")
		return
	}
	r.Header.Set("Accept-Encoding", r.Header.Get("Accept-Encoding")+",gzip(gfe)")
	server.ServeHTTP(w, r)
}

func TestContractBehindGooglesFrontEnd(t *testing.T) {
	blobtest.Run(t, func(t *testing.T) blob.Store { return behind(t, likeGoogle) })
}

func TestPartsPassGooglesFrontEnd(t *testing.T) {
	t.Parallel()
	store := behind(t, likeGoogle)
	object, err := store.Put(t.Context(), "a/model", bytes.NewReader(make([]byte, threeParts)), threeParts)
	require.NoError(t, err)
	_, err = store.Path(t.Context(), object)
	require.NoError(t, err)
	require.NoError(t, store.Delete(t.Context(), "a"))
	s3test.RequireEmpty(t, minio, store.Location)
}
