package hub_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/hub"
	"github.com/tiltyard/tiltyard/internal/model/hub/hubtest"
)

const quantizations = `README.md config.json m-Q4_K.gguf m-Q4_K_M.gguf m.IQ4_XS.gguf m-bf16.gguf m-f16.gguf mmproj-f16.gguf imatrix.gguf
	Q8_0/m-Q8_0-00001-of-00002.gguf Q8_0/m-Q8_0-00002-of-00002.gguf m-Q6_K-00002-of-00002.gguf`

func listingOf(names string) []model.File {
	var files []model.File
	for name := range strings.FieldsSeq(names) {
		files = append(files, model.File{Name: name, Size: 1024})
	}
	return files
}

func TestChooseGGUF(t *testing.T) {
	const split = "Q8_0/m-Q8_0-00001-of-00002.gguf Q8_0/m-Q8_0-00002-of-00002.gguf"
	for _, c := range []struct{ listing, wanted, want string }{
		{quantizations, "m-Q4_K.gguf", "m-Q4_K.gguf"},
		{quantizations, "q4_k", "m-Q4_K.gguf"},
		{quantizations, "Q4_K_M", "m-Q4_K_M.gguf"},
		{quantizations, "iq4_xs", "m.IQ4_XS.gguf"},
		{quantizations, "F16", "m-f16.gguf"},
		{quantizations, "Q8_0", split},
		{quantizations, "m-Q8_0-00002-of-00002.gguf", split},
		{"config.json mmproj.gguf only.GGUF", "", "only.GGUF"},
		{"config.json model.safetensors m.gguf", "", ""},
		{"config.json model.safetensors m.gguf", "m", "m.gguf"},
		{"config.json pytorch_model.bin", "", ""},
	} {
		files, err := hub.ChooseGGUF(listingOf(c.listing), c.wanted)
		require.NoError(t, err, c)
		assert.Equal(t, listingOf(c.want), files, c)
	}

	for wanted, want := range map[string]string{
		"":     "There are 7 GGUF models to choose from: Q8_0/m-Q8_0-00001-of-00002.gguf (2.0 KiB), m-Q4_K.gguf (1.0 KiB),",
		"m":    "There are 7 GGUF models",
		"Q5_K": `There is no GGUF model "Q5_K". There are: Q8_0/`,
		"(":    `There is no GGUF model "("`,
		"Q6_K": "lacks its part m-Q6_K-00001-of-00002.gguf",
	} {
		_, err := hub.ChooseGGUF(listingOf(quantizations), wanted)
		require.ErrorContains(t, err, want)
		assert.Equal(t, hub.FieldFile, fault.As(err).Field)
	}

	files, err := hub.ChooseGGUF(nil, "m-00002-of-00002.gguf")
	require.NoError(t, err)
	assert.Equal(t, []model.File{{Name: "m-00001-of-00002.gguf", Size: -1}, {Name: "m-00002-of-00002.gguf", Size: -1}}, files)
}

func TestAGGUFFileOrAnUploadIsNamedInTheRepo(t *testing.T) {
	for text, want := range map[string]hub.Ref{
		"acme/m:Q4_K_M":       {Repo: "acme/m", File: "Q4_K_M"},
		"hf.co/acme/m:Q4_K_M": {Repo: "acme/m", File: "Q4_K_M"},
		"https://huggingface.co/acme/m/blob/main/Q8_0/m.gguf":             {Repo: "acme/m", Revision: "main", File: "Q8_0/m.gguf"},
		"https://huggingface.co/acme/m/resolve/main/m.gguf?download=true": {Repo: "acme/m", Revision: "main", File: "m.gguf"},
		"upload:ann@example.org/checkpoint-500":                           {Repo: "upload:ann@example.org/checkpoint-500"},
	} {
		ref, err := hub.Ref{Repo: text}.Clean()
		require.NoError(t, err, text)
		assert.Equal(t, want, ref)
	}
	for _, ref := range []hub.Ref{{Repo: "upload:ann/../bob/m"}, {Repo: "upload:m"}, {Repo: "acme/m", File: "../m.gguf"}, {Repo: "acme/m:Q8_0", File: "F16"}} {
		_, err := ref.Clean()
		assert.True(t, fault.Is(err, fault.InvalidInput), "%v: %v", ref, err)
	}
}

func TestAGGUFInAFolderOfItsRepoProvesAccessAndIsRead(t *testing.T) {
	dir, server := t.TempDir(), hubtest.New(t)
	require.NoError(t, os.Mkdir(filepath.Join(dir, "Q8_0"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "Q8_0", "m.gguf"), []byte("GGUF"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "README.md"), []byte("Open to all."), 0o600))
	server.Add("acme/m", dir)
	client, err := hub.New(server.Config())
	require.NoError(t, err)
	t.Cleanup(client.Close)

	checkpoint, err := client.Resolve(t.Context(), hub.Ref{Repo: "acme/m"}, "")
	require.NoError(t, err)
	files, err := checkpoint.ChooseGGUF()
	require.NoError(t, err)
	assert.Equal(t, []model.File{{Name: "Q8_0/m.gguf", Size: 4}}, files)
	start, err := checkpoint.Source.Peek(t.Context(), checkpoint.File, 0, 4)
	require.NoError(t, err)
	assert.Equal(t, "GGUF", string(start))

	server.SetAccess("acme/m", hubtest.Access{Gated: true})
	_, err = client.Resolve(t.Context(), hub.Ref{Repo: "acme/m"}, "")
	assert.True(t, fault.Is(err, fault.RepoGated), err)
}
