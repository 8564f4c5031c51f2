package quant

// #include "kernel.h"
import "C"

// AddProduct adds the product of two matrices to the weights. Left has a row of rank values for each row of
// the weights, and right has rank rows of their length. The result is the same on every processor.
func AddProduct(weights, left, right []float32, rank int) {
	fastest.addProduct(weights, left, right, rank)
}

func (k kernel) addProduct(weights, left, right []float32, rank int) {
	rows, columns := len(left)/rank, len(right)/rank
	if rows*columns == 0 {
		return
	}
	_ = weights[rows*columns-1] // The kernel checks no bounds.
	k.callProduct((*C.float)(&weights[0]), (*C.float)(&left[0]), (*C.float)(&right[0]), C.size_t(rows), C.size_t(columns), C.size_t(rank))
}
