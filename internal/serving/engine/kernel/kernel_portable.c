// Four lanes, of whatever instructions the compiler may use.
#define LANES 4
#define TARGET
#include "attention.h"

INLINE floats widen(const uint16_t *from) {
    halves packed;
    memcpy(&packed, from, sizeof packed);
    words bits = __builtin_convertvector(packed, words);
    // The product moves the exponent from one bias to the other, and normalizes what was subnormal.
    words size = (words)((floats)((bits & 0x7fff) << 13) * 0x1p112f);
    words not_finite = (words)((bits & 0x7c00) == 0x7c00) & 0x7f800000;
    return (floats)(size | not_finite | (bits & 0x8000) << 16);
}

const struct ty_kernel ty_portable = {attend};
