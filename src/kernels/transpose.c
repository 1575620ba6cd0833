#include "kernels/transpose.h"

#include <string.h>

#ifdef __x86_64__
#include <emmintrin.h>
#endif

enum {
    VECTOR_BYTES = 16
};

typedef long long vector __attribute__((vector_size(VECTOR_BYTES)));

/* Writes a[0], b[0], a[1], b[1] and so on into two vectors. */
static inline void interleave(vector out[2], vector a, vector b, int64_t size)
{
#ifdef __x86_64__
    if (size == 1) {
        out[0] = _mm_unpacklo_epi8(a, b);
        out[1] = _mm_unpackhi_epi8(a, b);
    } else if (size == 2) {
        out[0] = _mm_unpacklo_epi16(a, b);
        out[1] = _mm_unpackhi_epi16(a, b);
    } else if (size == 4) {
        out[0] = _mm_unpacklo_epi32(a, b);
        out[1] = _mm_unpackhi_epi32(a, b);
    } else {
        out[0] = _mm_unpacklo_epi64(a, b);
        out[1] = _mm_unpackhi_epi64(a, b);
    }
#else
    for (int64_t at = 0; at < VECTOR_BYTES; at += size) {
        memcpy((char *)out + 2 * at, (const char *)&a + at, (size_t)size);
        memcpy((char *)out + 2 * at + size, (const char *)&b + at, (size_t)size);
    }
#endif
}

/* Interleaving the two halves of n lines, log2(n) times over, transposes them. */
__attribute__((always_inline)) static inline void transpose_block(char *to, const char *from,
                                                                  int64_t line, int64_t size)
{
    const int64_t count = VECTOR_BYTES / size;
    const int passes = __builtin_ctzll((uint64_t)count);
    vector lines[VECTOR_BYTES];
    vector mixed[VECTOR_BYTES];
#pragma GCC unroll 16
    for (int64_t i = 0; i < count; i++)
        memcpy(&lines[i], from + i * line, VECTOR_BYTES);
#pragma GCC unroll 4
    for (int pass = 0; pass < passes; pass++) {
#pragma GCC unroll 8
        for (int64_t i = 0; i < count / 2; i++)
            interleave(&mixed[2 * i], lines[i], lines[i + count / 2], size);
#pragma GCC unroll 16
        for (int64_t i = 0; i < count; i++)
            lines[i] = mixed[i];
    }
#pragma GCC unroll 16
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * line, &lines[i], VECTOR_BYTES);
}

__attribute__((always_inline)) static inline void transpose_sized(char *to, const char *from,
                                                                  int64_t rows, int64_t columns,
                                                                  int64_t line, int64_t size)
{
    for (int64_t row = 0; row < rows; row += VECTOR_BYTES / size) {
        for (int64_t column = 0; column < columns; column += VECTOR_BYTES / size) {
            transpose_block(to + row * line + column * size, from + column * line + row * size,
                            line, size);
        }
    }
}

void transpose_tile(char *to, const char *from, int64_t rows, int64_t columns, int size)
{
    if (size == 1)
        transpose_sized(to, from, rows, columns, TRANSPOSE_LINE_BYTES, 1);
    else if (size == 2)
        transpose_sized(to, from, rows, columns, TRANSPOSE_LINE_BYTES, 2);
    else if (size == 4)
        transpose_sized(to, from, rows, columns, TRANSPOSE_LINE_BYTES, 4);
    else
        transpose_sized(to, from, rows, columns, TRANSPOSE_LINE_BYTES, 8);
}

void transpose_short_lines(char *to, const char *from, int size)
{
    const int64_t line = TRANSPOSE_SHORT_LINE_BYTES;
    if (size == 1)
        transpose_sized(to, from, line, line, line, 1);
    else if (size == 2)
        transpose_sized(to, from, line / 2, line / 2, line, 2);
    else
        transpose_sized(to, from, line / 4, line / 4, line, 4);
}
