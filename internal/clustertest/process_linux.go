//go:build cluster

package clustertest

import "syscall"

// DieWithParent sends a child the signal if the test binary is killed or times out.
func DieWithParent(attr *syscall.SysProcAttr, signal syscall.Signal) { attr.Pdeathsig = signal }
