package localfiles

import (
	"bytes"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/manifest"
)

// folderOf makes a folder of small files. A name may be followed by "=" and the file's content.
func folderOf(t *testing.T, files string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "my run (2)")
	for file := range strings.FieldsSeq(files) {
		name, content, _ := strings.Cut(file, "=")
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return dir
}

func namesOf(files []model.File) string {
	var names []string
	for _, file := range files {
		names = append(names, file.Name)
	}
	return strings.Join(names, " ")
}

func TestOnlyWhatIsNeededIsSelected(t *testing.T) {
	const (
		trainer = " optimizer.pt scheduler.pt rng_state.pth trainer_state.json training_args.bin optimizer.safetensors global_step500/zero.pt .env ._config.json"
		index   = ` model.safetensors.index.json={"weight_map":{"a":"s1.safetensors","b":"s2.safetensors"}}`
	)
	for name, c := range map[string]struct{ files, path, wanted, want string }{
		"a trainer's checkpoint": {files: "config.json model.safetensors tokenizer.json vocab.json merges.txt chat_template.jinja" + trainer, want: "chat_template.jinja config.json model.safetensors tokenizer.json"},
		"an older tokenizer":     {files: "config.json model.safetensors vocab.json merges.txt", want: "config.json merges.txt model.safetensors vocab.json"},
		"shards":                 {files: "s1.safetensors s2.safetensors consolidated.safetensors model.safetensors" + index, want: "model.safetensors.index.json s1.safetensors s2.safetensors"},
		"an index left behind":   {files: "model.safetensors" + index, want: "model.safetensors"},
		"an index with a BOM":    {files: "s1.safetensors " + strings.Replace(index, "=", "=\uFEFF", 1), want: "model.safetensors.index.json s1.safetensors"},
		"an index that reaches out": {
			files: `../secret .env s1.safetensors model.safetensors.index.json={"weight_map":{"a":"../secret","b":"s1.safetensors","c":".env"}}`,
			want:  "model.safetensors.index.json s1.safetensors",
		},
		"an adapter":         {files: "adapter_config.json adapter_model.safetensors README.md" + trainer, want: "adapter_config.json adapter_model.safetensors"},
		"the only GGUF":      {files: "m.gguf ._m.gguf config.json", want: "m.gguf"},
		"a GGUF by its word": {files: "m-Q8_0.gguf m-F16.gguf model.safetensors", wanted: "q8_0", want: "m-Q8_0.gguf"},
		"a part of a split":  {files: "m-00001-of-00002.gguf m-00002-of-00002.gguf n.gguf", path: "m-00002-of-00002.gguf", want: "m-00001-of-00002.gguf m-00002-of-00002.gguf"},
	} {
		t.Run(name, func(t *testing.T) {
			s, err := Select(t.Context(), filepath.Join(folderOf(t, c.files), c.path), c.wanted)
			require.NoError(t, err)
			assert.Equal(t, c.want, namesOf(s.Needed))
			assert.Regexp(t, `^(my-run-2|m|m-Q8_0)$`, s.Name)
		})
	}
}

func TestAFolderWithoutAModelSaysWhatToName(t *testing.T) {
	for files, want := range map[string]string{
		"checkpoint-500/model.safetensors runs/events README.md": "Name one of its folders: checkpoint-500.",
		"config.json pytorch_model.bin":                          "only as pickle files",
		"a.gguf b.gguf":                                          "2 GGUF models to choose from",
	} {
		_, err := Select(t.Context(), folderOf(t, files), "")
		require.ErrorContains(t, err, want)
	}
	dir := folderOf(t, "model.safetensors")
	_, err := Select(t.Context(), filepath.Join(dir, "model.safetensors"), "")
	require.ErrorContains(t, err, "Name the folder")
	_, err = Select(t.Context(), filepath.Join(dir, "absent"), "")
	require.ErrorContains(t, err, "absent cannot be read: no such file")
}

func TestPartsAddUpToTheirFileAndNoticeAChange(t *testing.T) {
	dir, weights := folderOf(t, "config.json={} added_tokens.json"), make([]byte, firstPartBytes+100)
	_, _ = rand.NewChaCha8([32]byte{}).Read(weights)
	path := filepath.Join(dir, singleFile)
	require.NoError(t, os.WriteFile(path, weights, 0o600))
	s, err := Select(t.Context(), dir, "")
	require.NoError(t, err)
	files, parts, err := s.Hash(t.Context(), func(int64) {})
	require.NoError(t, err)
	require.NoError(t, files.Check())
	require.Len(t, parts, 3)
	assert.Equal(t, []bool{true, true, false}, []bool{parts[0].Judged, parts[1].Judged, parts[2].Judged})
	assert.Equal(t, manifest.File{Name: singleFile, Parts: []manifest.Part{parts[1].Part, parts[2].Part}}, files[2])

	var joined bytes.Buffer
	for _, part := range parts[1:] {
		content, err := part.Open()
		require.NoError(t, err)
		_, err = io.Copy(&joined, content)
		require.NoError(t, err)
		require.NoError(t, content.Close())
	}
	assert.True(t, bytes.Equal(weights, joined.Bytes()))

	weights[len(weights)-1]++
	require.NoError(t, os.WriteFile(path, weights, 0o600))
	require.NoError(t, parts[1].Verify())
	require.ErrorContains(t, parts[2].Verify(), "has changed")
}

func TestTheLargestModelsFitAManifest(t *testing.T) {
	s := &Selection{}
	for range 512 {
		s.Needed = append(s.Needed, model.File{Name: "shard.safetensors", Size: 3<<30 + 1})
	}
	parts, _ := s.cut()
	assert.LessOrEqual(t, len(parts), manifest.MaxParts)
	assert.LessOrEqual(t, parts[1].Bytes, int64(manifest.MaxPartBytes))
}
