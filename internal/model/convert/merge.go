package convert

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model/lora"
)

// merge lays an adapter's changes over the tensors of its base.
func (b *binding) merge(a *Adapter) error {
	changes := map[string]lora.Change{}
	for _, full := range slices.Sorted(maps.Keys(a.changes)) {
		name := b.bareName(full)
		_, known := b.rules[name]
		_, repeated := changes[name]
		switch {
		case repeated:
			b.repeated = append(b.repeated, full)
		case known:
			changes[name] = *a.changes[full]
		case !b.drops(name):
			b.misfits = append(b.misfits, "the base has no "+full)
		}
	}
	var err error
	if b.tied {
		err = b.mergeTied(changes, a.config.KeepsTying)
	}
	for name, change := range changes {
		if stored := cmp.Or(change.Copy, change.Saved); stored != nil {
			from, _ := stored.Float()
			b.bound[name] = &tensor{rule: b.rules[name], weights: piece{stored, a.shard}, from: from}
		}
		t := b.bound[name]
		if t == nil && b.rules[name].optional {
			b.misfits = append(b.misfits, "the base has no "+name)
		}
		if t == nil || change.Update == nil {
			continue
		}
		t.update = change.Update
		for _, table := range change.Update.Tensors() {
			t.tables = append(t.tables, piece{table, a.shard})
		}
	}
	return err
}

// mergeTied settles what becomes of an embedding that serves as the output too. In training, a copy or a product
// that is put on one of them leaves the other as it was, so the two are then parted.
func (b *binding) mergeTied(changes map[string]lora.Change, keepsTying bool) error {
	input, output := changes[b.embeddingSource], changes[outputSource]
	if input == (lora.Change{}) && output == (lora.Change{}) {
		return nil
	}
	// New rows, from added tokens, are the same in both.
	input.Saved, output.Saved = cmp.Or(input.Saved, output.Saved), cmp.Or(output.Saved, input.Saved)
	inputParts := input.Copy != nil || input.Update != nil && !input.Update.ReplacesTokens()
	outputParts := output.Copy != nil || output.Update != nil
	changes[b.embeddingSource] = input
	if !inputParts && !outputParts || keepsTying && inputParts {
		delete(changes, outputSource)
		delete(b.bound, outputSource)
		return nil
	}
	if b.alwaysTied {
		return fault.New(fault.UnsupportedWeights, "The adapter parts the embedding from the output, which the engine keeps tied in a %s.", b.class).
			WithHint("Train it with ensure_weight_tying=True.")
	}
	changes[outputSource], b.tied = output, false
	if embedding := b.bound[b.embeddingSource]; embedding != nil && b.bound[outputSource] == nil {
		twin := *embedding
		twin.rule, twin.tables = b.rules[outputSource], slices.Clone(twin.tables)
		b.bound[outputSource] = &twin
	}
	return nil
}
