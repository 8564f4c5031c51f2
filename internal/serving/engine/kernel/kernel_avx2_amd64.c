// Eight lanes of AVX2.
#define TARGET __attribute__((target("avx2,fma,f16c")))
#include "eight_lanes.h"

#include "attention.h"
#include "product.h"

const struct ty_kernel ty_avx2 = {attend, product_work, multiply};
