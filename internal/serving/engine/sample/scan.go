package sample

// #cgo CFLAGS: -O3
// #include "scan.h"
import "C"

import (
	"math"
	"slices"
)

// columns is the width of the rows in which the logits are read. The search for the highest logits
// skips every column whose peak is too low.
const columns = C.TY_COLUMNS

// Scratch is the memory that sampling needs. One goroutine's samplers can share one.
type Scratch struct {
	peaks   []float32
	weights []float32
	pool    []choice
}

// scan finds the peak of each column and returns the highest.
func (s *Scratch) scan(logits []float32) float32 {
	s.peaks = slices.Grow(s.peaks[:0], columns)[:columns]
	C.ty_column_peaks((*C.float)(&logits[0]), C.int(len(logits)), (*C.float)(&s.peaks[0]))
	return slices.Max(s.peaks)
}

// weigh sets the weights to exp((logit - peak) / temperature) and returns their sum.
func (s *Scratch) weigh(logits []float32, peak float32, temperature float64) float64 {
	s.weights = slices.Grow(s.weights[:0], len(logits))[:len(logits)]
	scale := min(1/temperature, math.MaxFloat32)
	return float64(C.ty_weigh((*C.float)(&logits[0]), C.int(len(logits)), C.float(peak), C.float(scale), (*C.float)(&s.weights[0])))
}
