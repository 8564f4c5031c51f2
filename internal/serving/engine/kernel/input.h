// Rounds the input of a product to signed bytes. It is a small part of the work, so every kernel does it in AVX2.
#pragma once

#include "blocks.h"

// peak_of compares sizes as integers. A NaN is then the largest, so it reaches the scale and is not lost.
INLINE float peak_of(const float *from, bool with_pairs) {
    __m256i sizes = _mm256_setzero_si256(), unsign = _mm256_set1_epi32(INT32_MAX);
    UNROLLED for (int i = 0; i < BLOCK_VALUES; i += 8) {
        __m256 values = _mm256_loadu_ps(from + i);
        sizes = _mm256_max_epi32(sizes, (__m256i)values & unsign);
        if (with_pairs) {
            sizes = _mm256_max_epi32(sizes, (__m256i)(values + _mm256_permute_ps(values, 0xb1)) & unsign);
        }
    }
    __m128i peak = _mm_max_epi32(_mm256_castsi256_si128(sizes), _mm256_extracti128_si256(sizes, 1));
    peak = _mm_max_epi32(peak, _mm_shuffle_epi32(peak, 0x4e));
    return _mm_cvtss_f32(_mm_castsi128_ps(_mm_max_epi32(peak, _mm_shuffle_epi32(peak, 0xb1))));
}

INLINE __m256i round_to_bytes(const float *from, float factor) {
    __m256i levels[4];
    UNROLLED for (int i = 0; i < 4; i++) {
        levels[i] = _mm256_cvtps_epi32(_mm256_loadu_ps(from + 8 * i) * factor);
    }
    __m256i bytes = _mm256_packs_epi16(_mm256_packs_epi32(levels[0], levels[1]), _mm256_packs_epi32(levels[2], levels[3]));
    // Packing works within each half of the register, which leaves groups of four out of order.
    return _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}

// sum_halves puts two sums of 16 bits in every word of a half: of its words' first two bytes, and of their last two.
INLINE __m256i sum_halves(__m256i bytes) {
    __m256i sums = _mm256_maddubs_epi16(_mm256_set1_epi8(1), bytes);
    sums = _mm256_add_epi16(sums, _mm256_shuffle_epi32(sums, 0x4e));
    return _mm256_add_epi16(sums, _mm256_shuffle_epi32(sums, 0xb1));
}

INLINE int32_t sum_of(__m256i bytes) {
    __m256i sums = _mm256_madd_epi16(sum_halves(bytes), _mm256_set1_epi16(1));
    return _mm256_extract_epi32(sums, 0) + _mm256_extract_epi32(sums, 4);
}

INLINE void round_block(enum ty_weights type, const float *from, struct input_block *to) {
    // Weights of up to 255 times two levels fit 16 bits if the levels' sum is at most 128. Counting each pair's sum
    // as a value ensures that.
    float peak = peak_of(from, type == TY_Q8_0 && !HAS_VNNI);
    __m256i bytes = round_to_bytes(from, peak > 1e-30f ? 127 / peak : 0);
    to->scale = peak * (1 / 127.0f);
    _mm256_storeu_si256((__m256i *)to->words, bytes);
    if (type == TY_Q8_0) {
        to->offsets[0] = -128 * sum_of(bytes);
    } else if (type == TY_Q4_K) {
        to->sum = to->scale * sum_of(bytes);
    } else {
        __m256i sums = sum_halves(bytes), factor = _mm256_set1_epi16(-32);
        __m256i offsets = HAS_VNNI ? _mm256_madd_epi16(sums, factor) : _mm256_mullo_epi16(sums, factor);
        to->offsets[0] = _mm256_extract_epi32(offsets, 0);
        to->offsets[1] = _mm256_extract_epi32(offsets, 4);
    }
}
