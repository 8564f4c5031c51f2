package dequant

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
)

// The values are the limits that the definition of the two formats gives.
func TestTheEdgesOfFloat8(t *testing.T) {
	e4m3, e5m2 := byteValues["F8_E4M3"], byteValues["F8_E5M2"]
	assert.Equal(t, []float32{0, 0x1p-9, 0x1p-6, 1, 448, -448}, []float32{e4m3[0], e4m3[1], e4m3[8], e4m3[0x38], e4m3[0x7e], e4m3[0xfe]})
	assert.Equal(t, []float32{0x1p-16, 0x1p-14, 1, 57344, -57344}, []float32{e5m2[1], e5m2[4], e5m2[0x3c], e5m2[0x7b], e5m2[0xfb]})
	for _, notFinite := range []float32{e4m3[0x7f], e4m3[0xff], e5m2[0x7c], e5m2[0xfd]} {
		assert.True(t, math.IsNaN(float64(notFinite)))
	}
	assert.Equal(t, []float32{0.5, 1, 8}, powersOfTwo([]byte{126, 127, 130}))
}

func TestOnlyAStatedGroupSizeMayLeaveARest(t *testing.T) {
	assert.EqualValues(t, 128, partSize(192, 2, []int64{32, 128}))
	assert.EqualValues(t, 96, partSize(192, 2, nil))
	assert.EqualValues(t, 192, partSize(192, 1, []int64{128}))
	assert.Zero(t, partSize(192, 5, []int64{128}))
	assert.Zero(t, partSize(192, 0, nil))
}
