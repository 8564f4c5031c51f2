package convert_test

import (
	"bytes"
	"encoding/binary"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model/convert"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/model/tiny"
)

// FuzzConfig checks that any config.json gives either faults or a file of the promised size.
func FuzzConfig(f *testing.F) {
	var models []modeltest.Memory
	for i, architecture := range []modeltest.Architecture{
		modeltest.Llama, modeltest.Mistral, modeltest.Qwen2, modeltest.Qwen3, modeltest.Gemma3, modeltest.GPT2, modeltest.BERT, modeltest.DistilBERT,
		modeltest.Mixtral, modeltest.Qwen3MoE, modeltest.Phi3,
	} {
		options := modeltest.Options{Architecture: architecture, Shape: tiny.Shape{Hidden: 8, Context: 8}}
		models = append(models, modeltest.InMemory(f, modeltest.Write(f, options)))
		f.Add(uint8(i), models[i]["config.json"])
	}
	for _, settings := range []string{
		`"rope_scaling":{"rope_type":"llama3","factor":8,"low_freq_factor":1,"high_freq_factor":4},`,
		`"rope_parameters":{"type":"yarn","factor":4,"rope_theta":100},"text_config":{"eos_token_id":[1,2]},`,
	} {
		f.Add(uint8(0), bytes.Replace(models[0]["config.json"], []byte("{"), []byte("{"+settings), 1))
	}
	f.Fuzz(func(t *testing.T, which uint8, config []byte) {
		files := maps.Clone(models[int(which)%len(models)])
		files["config.json"] = config
		requireFaultsOrAFile(t, files)
	})
}

// FuzzWeights does the same for any index and any table of tensors.
func FuzzWeights(f *testing.F) {
	var models []modeltest.Memory
	for i, options := range []modeltest.Options{
		{Oddities: []modeltest.Oddity{modeltest.Tied}},
		{Architecture: modeltest.GPT2, Labels: []string{"a"}},
	} {
		options.Shape = tiny.Shape{Layers: 1, Hidden: 8, Context: 8}
		files := modeltest.InMemory(f, modeltest.Write(f, options))
		table, data := splitTable(files[weights])
		f.Add(uint8(i), table, []byte(`{"weight_map":{"a":"model.safetensors"}}`))
		files[weights] = data
		models = append(models, files)
	}
	f.Fuzz(func(t *testing.T, which uint8, table, index []byte) {
		files := maps.Clone(models[int(which)%len(models)])
		files[weights] = joinTable(table, files[weights])
		files["model.safetensors.index.json"] = index
		requireFaultsOrAFile(t, files)
	})
}

// splitTable parts a safetensors file into its table of tensors and their data.
func splitTable(file []byte) (table, data []byte) {
	end := 8 + binary.LittleEndian.Uint64(file)
	return file[8:end], file[end:]
}

func joinTable(table, data []byte) []byte {
	return slices.Concat(binary.LittleEndian.AppendUint64(nil, uint64(len(table))), table, data)
}

func requireFaultsOrAFile(t *testing.T, files modeltest.Memory) {
	t.Helper()
	plan, err := convert.Inspect(t.Context(), files)
	requireFaultsOrItsFile(t, plan, err)
}

func requireFaultsOrItsFile(t *testing.T, plan *convert.Plan, err error) {
	t.Helper()
	if err != nil {
		_, internal := fault.Split(err)
		require.NoError(t, internal)
		return
	}
	var file bytes.Buffer
	if _, err = plan.Write(t.Context(), &file, convert.Options{Threads: 1}); fault.As(err) == nil {
		require.NoError(t, err)
		require.EqualValues(t, file.Len(), plan.OutputBytes(""))
	}
}
