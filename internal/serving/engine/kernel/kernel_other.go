//go:build !amd64

package kernel

// kernels lists those that this processor runs.
func kernels() []Kernel { return []Kernel{portable} }
