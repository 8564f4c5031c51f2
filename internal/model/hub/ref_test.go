package hub_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model/hub"
)

func TestCleanReadsWhatPeoplePaste(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]hub.Ref{
		"gpt2":                                              {Repo: "gpt2"},
		" Acme/My-Model_1.5/\r\n":                           {Repo: "Acme/My-Model_1.5"}, //nolint:gocritic // The blanks are the case.
		"hf.co/a/b":                                         {Repo: "a/b"},
		"https://huggingface.co/a/b.git":                    {Repo: "a/b"},
		"https://huggingface.co/a/b/?x=1#y":                 {Repo: "a/b"},
		"https://mirror.example/a/b":                        {Repo: "a/b"},
		"a/b/tree/v1":                                       {Repo: "a/b", Revision: "v1"},
		"https://hf.co/gpt2/tree/main":                      {Repo: "gpt2", Revision: "main"},
		"https://hf.co/a/tree/tree/main":                    {Repo: "a/tree", Revision: "main"},
		"https://hf.co/a/b/tree/refs%2Fpr%2F3/run%201/last": {Repo: "a/b", Revision: "refs/pr/3", Subfolder: "run 1/last"},
		"https://hf.co/a/b/blob/main/sub/config.json":       {Repo: "a/b", Revision: "main", Subfolder: "sub"},
	} {
		got, err := hub.Ref{Repo: text}.Clean()
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
}

func TestCleanRefusesBadRepos(t *testing.T) {
	t.Parallel()
	for _, text := range []string{
		"", "a/b/c", "../a", "/etc/a", "a/..", "a--b", "a/b..c", "a b", "a/-b", "é/b", "a/" + strings.Repeat("b", 97),
		"ftp://hf.co/a/b", "https://hf.co/", "https://hf.co/datasets/a/b", "https://user:secret@hf.co/a/b/settings",
	} {
		_, err := hub.Ref{Repo: text}.Clean()
		_ = requireFault(t, err, fault.InvalidInput, hub.FieldRepo)
		assert.NotContains(t, err.Error(), "secret")
	}
}

func TestCleanReportsEveryField(t *testing.T) {
	t.Parallel()
	_, err := hub.Ref{Repo: "a b", Revision: "..", Subfolder: "x/../../y"}.Clean()
	faults, _ := fault.Split(err)
	require.Len(t, faults, 3)

	_, err = hub.Ref{Repo: "a/b/tree/v1", Revision: "v2"}.Clean()
	_ = requireFault(t, err, fault.InvalidInput, hub.FieldRevision)
	_, err = hub.Ref{Repo: "https://hf.co/a/b/tree/main/%2E%2E/x"}.Clean()
	_ = requireFault(t, err, fault.InvalidInput, hub.FieldSubfolder)
}
