// Package agreement holds only tests. They convert checkpoints, run them on the real engine, and compare
// the results with golden files that testdata/golden.py made with transformers.
package agreement
