//go:build cluster

package cluster_test

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/e2e/cluster/installation"
	"github.com/tiltyard/tiltyard/e2e/harness"
	"github.com/tiltyard/tiltyard/internal/blob/s3/s3test"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
)

func TestAnUploadIsCopiedToTheBucketAndBuiltByAWorker(t *testing.T) {
	t.Parallel()
	in := install(t)
	old := harness.New(t, append(in.Args, "--secret-key", installation.SecretKey)...)
	old.Database = ""
	old.Start()
	key := old.Developer("dev").Key
	uploaded := strings.TrimSpace(old.CLI(key).Run("uploads", "send", string(modeltest.Write(t, modeltest.Options{}))))
	old.Stop()
	output, err := tiltyard(t, append([]string{"copy", "--data", old.Data}, in.StorageFlags()...)...)
	require.NoError(t, err, output)

	api := in.Replica("api")
	in.Replica("worker")
	slug := api.Client(key).Deploy(uploaded)
	assert.NotEmpty(t, api.Admin.Chat(slug, "hello").Get("candidates").Array())
	api.Admin.Finish("submissionTeardown", M{"submission": slug})
	api.CLI(key).Run("uploads", "delete", uploaded)
	s3test.RequireEmpty(t, minio, in.Bucket)
}

func TestAPartThatDiesWithItsReplicaGoesToAnother(t *testing.T) {
	t.Parallel()
	in := install(t)
	first, second := in.Replica("api"), in.Replica("api")
	// The bucket takes a part of this size in several pieces.
	part := strings.Repeat("weights ", 5<<19)
	hash := fmt.Sprintf("%x", sha256.Sum256([]byte(part)))
	input := M{"name": "m", "files": []M{{"name": "m.gguf", "parts": []M{{"bytes": len(part), "sha256": hash}}}}}
	id := first.Admin.Mutate("uploadCreate", input, "upload { id }").Get("upload.id").String()
	path := "/uploads/" + id + "/parts/" + hash

	rest, breakOff := io.Pipe()
	defer breakOff.Close()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPut, first.URL+path, io.MultiReader(strings.NewReader(part[:len(part)-1]), rest))
	require.NoError(t, err)
	request.Header.Set("Authorization", "Bearer "+harness.AdminKey)
	go func() {
		if response, err := http.DefaultClient.Do(request); err == nil {
			_ = response.Body.Close()
		}
	}()
	harness.Until(t, "the part is on its way into the bucket", func() bool {
		_, unfinished, err := s3test.Contents(t.Context(), minio, in.Bucket)
		return err == nil && len(unfinished) > 0
	})
	assert.Empty(t, first.Files(), "nothing passes through the replica's disk")
	first.Kill()

	missing := func() []string {
		return harness.Strings(second.Admin.Mutate("uploadCreate", input, "missingParts").Get("missingParts"))
	}
	assert.Equal(t, http.StatusBadRequest, second.Admin.Fetch(http.MethodPut, path, strings.ToUpper(part)).Status)
	assert.Equal(t, []string{hash}, missing())
	assert.Equal(t, http.StatusNoContent, second.Admin.Fetch(http.MethodPut, path, part).Status)
	assert.Empty(t, missing())
	second.Admin.Mutate("uploadDelete", M{"upload": id}, "")
	s3test.RequireEmpty(t, minio, in.Bucket)
}
