// The forms that weights and inputs have while they are multiplied, and the step that multiplies them.
//
// A word is what one lane takes in one step: four bytes. VNNI adds their four products to 32 bits at once.
// Without it, products of bytes are summed in 16 bits, which hold those of the K types but not those of
// Q8_0. A word of Q8_0 then has two values of 16 bits, and its block twice as many words.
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
    words words[];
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
    int32_t words[];
};

#ifdef VNNI

enum { HAS_VNNI = true };

INLINE bool is_doubled(enum ty_weights type) { return false; }

INLINE packed add_products(enum ty_weights type, packed dots, packed weights, packed inputs) { return VNNI(dots, weights, inputs); }

INLINE ints total(enum ty_weights type, packed dots) { return (ints)dots; }

#else

enum { HAS_VNNI = false };

INLINE bool is_doubled(enum ty_weights type) { return type == TY_Q8_0; }

// A sum of 16 bits may wrap on its way, but ends within range: at 16 * 15 * 127 for a block of Q4_K, and at
// 8 * 32 * 127 for half a block of Q6_K.
INLINE packed add_products(enum ty_weights type, packed dots, packed weights, packed inputs) {
    dots = is_doubled(type) ? X86(add_epi32)(dots, X86(madd_epi16)(weights, inputs))
                            : X86(add_epi16)(dots, X86(maddubs_epi16)(weights, inputs));
    // Without this the compiler puts off the additions, and runs out of registers.
    __asm__("" : "+x"(dots));
    return dots;
}

INLINE ints total(enum ty_weights type, packed dots) {
    return (ints)(is_doubled(type) ? dots : X86(madd_epi16)(dots, X86(set1_epi16)(1)));
}

#endif

INLINE int words_in_block(enum ty_weights type) { return is_doubled(type) ? 2 * QUADS : QUADS; }

INLINE size_t weight_block_bytes(enum ty_weights type) { return sizeof(struct weight_block) + words_in_block(type) * sizeof(words); }

INLINE size_t input_block_bytes(enum ty_weights type) { return sizeof(struct input_block) + words_in_block(type) * sizeof(int32_t); }

// A panel has VECTORS weight blocks for each block of its rows.
enum { VECTORS = TY_PANEL_ROWS / LANES };

INLINE struct weight_block *weights_at(enum ty_weights type, char *panel, int block, int vector) {
    return (struct weight_block *)(panel + (block * VECTORS + vector) * weight_block_bytes(type));
}

// A tile has TILE tokens' input blocks for each block.
INLINE struct input_block *inputs_at(enum ty_weights type, char *tile, int block, int token) {
    return (struct input_block *)(tile + (block * TILE + token) * input_block_bytes(type));
}
