package main

import (
	"fmt"
	"runtime"

	"github.com/tiltyard/tiltyard/internal/serving/engine"
	"github.com/tiltyard/tiltyard/internal/version"
)

type versionCmd struct {
	JSONFlag `embed:""`
}

func (c *versionCmd) Run() error {
	build := struct {
		Version    string `json:"version"`
		Go         string `json:"go"`
		Platform   string `json:"platform"`
		Vectorized bool   `json:"vectorized"`
		Kernel     string `json:"kernel"`
	}{version.String(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH, engine.VectorWarning() == "", engine.Kernel()}
	return c.print(build, func() error {
		vectors := "with"
		if !build.Vectorized {
			vectors = "without"
		}
		_, err := fmt.Printf("tiltyard %s (%s, %s, %s vector instructions, %s kernels)\n", build.Version, build.Go, build.Platform, vectors, build.Kernel)
		return err
	})
}
