// The forms that weights and inputs have while they are multiplied, and the step that multiplies them.
//
// A word is what one lane takes in one step: four bytes. VNNI adds their four products to 32 bits at once.
// Without it, each two products are summed in 16 bits first, and must fit there.
#pragma once

#include "kernel.h"
#include "lanes.h"

enum { BLOCK_VALUES = 32, QUADS = BLOCK_VALUES / 4, BLOCKS_IN_K = 8 };

// weight_block is a block of each of LANES rows.
struct weight_block {
    union {
        struct { uint16_t scales[LANES]; } q8;
        // A weight is byte * scale - minimum.
        struct { floats scales, minimums; } q4;
        // Each half of the block has a scale.
        struct { floats scales[2]; } q6;
    };
    words words[QUADS];
};

// input_block is a block of one token's input, rounded to signed bytes.
struct input_block {
    float scale;
    union {
        // What a sum starts from, to take out again what making the weights unsigned has added. Each half
        // of a block of Q6_K has its own.
        int32_t offsets[2];
        // The sum of the values, for Q4_K.
        float sum;
    };
    int32_t words[QUADS];
};

#ifdef VNNI

enum { HAS_VNNI = true };

INLINE packed add_products(enum ty_weights type, packed dots, packed weights, packed inputs) { return VNNI(dots, weights, inputs); }

INLINE ints total(enum ty_weights type, packed dots) { return (ints)dots; }

#else

enum { HAS_VNNI = false };

// The K types' sums stay in 16 bits. They may wrap on their way, but end within range: at 16 * 15 * 127 for a block
// of Q4_K, and at 8 * 32 * 127 for half a block of Q6_K. For Q8_0, round_block sees to it that two products fit.
INLINE packed add_products(enum ty_weights type, packed dots, packed weights, packed inputs) {
    packed pairs = X86(maddubs_epi16)(weights, inputs);
    dots = type == TY_Q8_0 ? X86(add_epi32)(dots, X86(madd_epi16)(pairs, X86(set1_epi16)(1))) : X86(add_epi16)(dots, pairs);
    // Without this the compiler puts off the additions, and runs out of registers.
    __asm__("" : "+x"(dots));
    return dots;
}

INLINE ints total(enum ty_weights type, packed dots) {
    return (ints)(type == TY_Q8_0 ? dots : X86(madd_epi16)(dots, X86(set1_epi16)(1)));
}

#endif

// A panel has VECTORS weight blocks for each block of its rows, and a tile has TILE tokens' input blocks for each.
enum { VECTORS = TY_PANEL_ROWS / LANES };
typedef struct weight_block panel_block[VECTORS];
typedef struct input_block tile_block[TILE];
