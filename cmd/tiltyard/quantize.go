package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/convert"
	"github.com/tiltyard/tiltyard/internal/model/lora"
	"github.com/tiltyard/tiltyard/internal/model/quant"
	"github.com/tiltyard/tiltyard/internal/terminal"
)

type quantizeCmd struct {
	Folder  string `arg:"" help:"Folder with config.json, the tokenizer and the safetensors, or with a LoRA adapter."`
	Base    string `placeholder:"FOLDER" help:"Folder with the model that the adapter is merged into."`
	Output  string `short:"o" required:"" placeholder:"FILE.gguf" help:"File to write. A classifier's head goes beside it, as FILE.head.safetensors."`
	Type    string `placeholder:"TYPE" help:"f32, f16, q8_0, q6_k or q4_k_m. The default is q8_0 below 3B parameters and q4_k_m above."`
	Threads int    `placeholder:"N" help:"Threads that encode. The default is one for each processor."`
}

// Run converts the folder.
func (c *quantizeCmd) Run(ctx context.Context) error {
	err := c.run(ctx, os.Stdout, os.Stderr)
	if errors.Is(err, context.Canceled) {
		return fault.New(fault.Canceled, "Interrupted: nothing was written.").WithCause(err)
	}
	return err
}

func (c *quantizeCmd) run(ctx context.Context, stdout, stderr io.Writer) error {
	scheme, err := c.check()
	if err != nil {
		return err
	}
	plan, err := c.inspect(ctx)
	if err != nil {
		return err
	}
	for _, warning := range plan.Warnings() {
		fmt.Fprintln(stderr, "warning:", terminal.Line(warning))
	}
	info := plan.Info()
	if scheme == "" {
		scheme = quant.DefaultScheme(info.Parameters)
	}
	headPath := strings.TrimSuffix(c.Output, ".gguf") + ".head.safetensors"
	show, stop := byteBar(stderr, "Converting", plan.SourceBytes())
	progress := func(p convert.Progress) { show(p.SourceBytes) }
	err = writeWhole(c.Output, func(w io.Writer) error {
		head, err := plan.Write(ctx, w, convert.Options{Scheme: scheme, Threads: c.Threads, Progress: progress})
		if err != nil || head == nil {
			return err
		}
		return writeWhole(headPath, head.Save)
	})
	stop()
	if fault.Is(err, fault.DiskFull) {
		return fault.As(err).WithHint("Free some space, or choose a smaller --type.")
	}
	if err != nil {
		return err
	}
	fmt.Fprintf(stdout, "Wrote %s: %s, %s parameters, %s, %s.\n", c.Output, info.Architecture,
		humanize.Comma(info.Parameters), scheme, humanize.Bytes(uint64(plan.OutputBytes(scheme))))
	if info.IsClassifier() {
		fmt.Fprintf(stdout, "Wrote %s: the head for %s.\n", headPath, strings.Join(info.Labels, ", "))
	}
	return nil
}

func (c *quantizeCmd) inspect(ctx context.Context) (*convert.Plan, error) {
	var wholeErr error
	if c.Base == "" {
		plan, err := convert.Inspect(ctx, model.Dir(c.Folder))
		if err == nil {
			return plan, nil
		}
		wholeErr = err
	}
	adapter, err := convert.ReadAdapter(ctx, model.Dir(c.Folder))
	switch {
	case err != nil:
		return nil, err
	case adapter == nil && c.Base == "":
		return nil, wholeErr
	case adapter == nil:
		return nil, fault.New(fault.InvalidInput, "%s holds no adapter.", c.Folder).WithHint("Leave out --base for a whole model.")
	case c.Base == "":
		name, _ := adapter.Base()
		return nil, fault.New(fault.InvalidInput, "%s holds an adapter, which needs its base.", c.Folder).
			WithHint("Give --base the folder of %.200s.", cmp.Or(lora.Original(name), name, "the model that it was trained on"))
	}
	return adapter.Inspect(ctx, model.Dir(c.Base))
}

// check judges the arguments. The scheme is empty if none was asked for.
func (c *quantizeCmd) check() (scheme quant.Scheme, err error) {
	if c.Type != "" {
		scheme, err = quant.ParseScheme(c.Type)
	}
	if c.Threads < 0 {
		err = errors.Join(err, fault.New(fault.OutOfRange, "--threads cannot be negative."))
	}
	err = errors.Join(err, checkModelFolder(c.Folder))
	if c.Base != "" {
		err = errors.Join(err, checkModelFolder(c.Base))
	}
	if info, statErr := os.Stat(c.Output); statErr == nil && !info.Mode().IsRegular() {
		err = errors.Join(err, fault.New(fault.InvalidInput, "%s is not a plain file.", c.Output).WithHint("Give -o the name of a file, such as model.gguf."))
	} else if strings.HasSuffix(c.Output, ".safetensors") || strings.HasSuffix(c.Output, ".json") {
		err = errors.Join(err, fault.New(fault.InvalidInput, "%s is named like a file of the checkpoint.", c.Output).WithHint("Give -o a name that ends in .gguf."))
	}
	return scheme, err
}

func checkModelFolder(path string) error {
	if _, err := os.ReadDir(path); err != nil {
		return fault.New(fault.FileNotFound, "The folder %s cannot be read: %v.", path, errors.Unwrap(err)).WithHint("Name the folder that holds config.json.")
	}
	return nil
}
