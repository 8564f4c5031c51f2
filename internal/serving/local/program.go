package local

import "github.com/tiltyard/tiltyard/internal/serving"

// programFor is the runtime's own program, or llama-server for a model that the built-in engine cannot run.
func (r *Runtime) programFor(spec serving.Spec) Program {
	if spec.Model.NeedsLlamaServer != "" {
		return LlamaServer
	}
	return r.host.program
}

// checkProgram refuses a model whose program is not at hand.
func (r *Runtime) checkProgram(spec serving.Spec) error {
	switch {
	case r.programFor(spec) == BuiltIn || r.host.llamaServer != "":
		return nil
	case r.cfg.Program == BuiltIn:
		return spec.NoLlamaServer().WithHint("The operator can put llama.cpp's llama-server on the PATH (%s) and restart with --engine auto.", releasesPage)
	}
	return spec.NoLlamaServer().WithHint("The operator can put llama.cpp's llama-server on the PATH (%s) and restart.", releasesPage)
}
