/* Comparisons, tests, and operations on bits. */
#include "kernels/real_math.h"

static inline bool real_equal(real a, real b)
{
    return a == b;
}

static inline bool int_equal(int64_t a, int64_t b)
{
    return a == b;
}

static inline bool complex_equal(double complex a, double complex b)
{
    return a == b;
}

static inline bool real_not_equal(real a, real b)
{
    return a != b;
}

static inline bool int_not_equal(int64_t a, int64_t b)
{
    return a != b;
}

static inline bool complex_not_equal(double complex a, double complex b)
{
    return a != b;
}

static inline bool real_less(real a, real b)
{
    return a < b;
}

static inline bool int_less(int64_t a, int64_t b)
{
    return a < b;
}

static inline bool uint_less(uint64_t a, uint64_t b)
{
    return a < b;
}

static inline bool real_less_equal(real a, real b)
{
    return a <= b;
}

static inline bool int_less_equal(int64_t a, int64_t b)
{
    return a <= b;
}

static inline bool uint_less_equal(uint64_t a, uint64_t b)
{
    return a <= b;
}

static inline bool real_logical_not(real x)
{
    return x == 0;
}

static inline bool int_logical_not(int64_t x)
{
    return x == 0;
}

static inline bool complex_logical_not(double complex x)
{
    return x == 0;
}

static inline bool real_logical_and(real a, real b)
{
    return (a != 0) & (b != 0);
}

static inline bool int_logical_and(int64_t a, int64_t b)
{
    return (a != 0) & (b != 0);
}

static inline bool complex_logical_and(double complex a, double complex b)
{
    return (a != 0) & (b != 0);
}

static inline bool real_logical_or(real a, real b)
{
    return (a != 0) | (b != 0);
}

static inline bool int_logical_or(int64_t a, int64_t b)
{
    return (a != 0) | (b != 0);
}

static inline bool complex_logical_or(double complex a, double complex b)
{
    return (a != 0) | (b != 0);
}

static inline bool real_logical_xor(real a, real b)
{
    return (a != 0) != (b != 0);
}

static inline bool int_logical_xor(int64_t a, int64_t b)
{
    return (a != 0) != (b != 0);
}

static inline bool complex_logical_xor(double complex a, double complex b)
{
    return (a != 0) != (b != 0);
}

static inline bool real_is_finite(real x)
{
    return fabs(x) < INFINITY;
}

static inline bool complex_is_finite(double complex x)
{
    return isfinite(creal(x)) && isfinite(cimag(x));
}

static inline bool real_is_infinite(real x)
{
    return fabs(x) == INFINITY;
}

static inline bool real_is_close(real a, real b, real rtol, real atol, real equal_nan)
{
    real gap = fabs(a - b);
    bool both_nan = equal_nan != 0 && a != a && b != b;
    return a == b || both_nan || (gap < INFINITY && gap <= atol + rtol * fabs(b));
}

static inline int64_t int_bitwise_not(int64_t x)
{
    return ~x;
}

static inline int64_t int_bitwise_and(int64_t a, int64_t b)
{
    return a & b;
}

static inline int64_t int_bitwise_or(int64_t a, int64_t b)
{
    return a | b;
}

static inline int64_t int_bitwise_xor(int64_t a, int64_t b)
{
    return a ^ b;
}

static inline int64_t int_left_shift(int64_t x, int64_t bits)
{
    return bits < 0 || bits > 63 ? 0 : (int64_t)((uint64_t)x << bits);
}

static inline int64_t int_right_shift(int64_t x, int64_t bits)
{
    return x >> (bits < 0 || bits > 63 ? 63 : bits);
}

static inline uint64_t uint_right_shift(uint64_t x, uint64_t bits)
{
    return bits > 63 ? 0 : x >> bits;
}
