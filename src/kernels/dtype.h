/* Element types, and the four lanes that they widen to for computing. */
#ifndef ACLSHIM_KERNELS_DTYPE_H
#define ACLSHIM_KERNELS_DTYPE_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The numbers are aclDataType's. */
typedef enum dtype {
    DT_UNDEFINED = -1,
    DT_F32 = 0,
    DT_F16 = 1,
    DT_I8 = 2,
    DT_I32 = 3,
    DT_U8 = 4,
    DT_I16 = 6,
    DT_U16 = 7,
    DT_U32 = 8,
    DT_I64 = 9,
    DT_U64 = 10,
    DT_F64 = 11,
    DT_BOOL = 12,
    DT_STRING = 13,
    DT_C64 = 16,
    DT_C128 = 17,
    DT_BF16 = 27,
    DT_I4 = 29,
    DT_U1 = 30,
    DT_C32 = 33,
    DT_HIF8 = 34,
    DT_F8_E5M2 = 35,
    DT_F8_E4M3 = 36,
    DT_F8_E8M0 = 37,
    DT_F6_E3M2 = 38,
    DT_F6_E2M3 = 39,
    DT_F4_E2M1 = 40,
    DT_F4_E1M2 = 41,
    DT_COUNT
} dtype;

typedef uint64_t dtype_set;

#define ONLY(type) ((dtype_set)1 << (type))
#define HALVES (ONLY(DT_F16) | ONLY(DT_BF16))
#define FLOATS (HALVES | ONLY(DT_F32) | ONLY(DT_F64))
#define COMPLEXES (ONLY(DT_C64) | ONLY(DT_C128))
#define INDICES (ONLY(DT_I32) | ONLY(DT_I64))
#define SIGNED (ONLY(DT_I8) | ONLY(DT_I16) | INDICES)
#define UNSIGNED (ONLY(DT_U8) | ONLY(DT_U16) | ONLY(DT_U32) | ONLY(DT_U64))
#define INTEGERS (SIGNED | UNSIGNED)
#define INTEGRAL (INTEGERS | ONLY(DT_BOOL))
/* Every type that widens to a lane. The others can only be moved. */
#define NUMBERS (FLOATS | COMPLEXES | INTEGRAL)
#define ANY_DTYPE (~(dtype_set)0)

typedef enum lane {
    LANE_F32,  /* float */
    LANE_F64,  /* double */
    LANE_I64,  /* int64_t; a uint64 keeps its bits */
    LANE_C128, /* double complex */
    LANE_COUNT
} lane;

static inline bool dtype_in(dtype type, dtype_set set)
{
    return type >= 0 && type < DT_COUNT && (set & ONLY(type));
}

typedef struct dtype_facts {
    const char *name; /* NULL for a number that is no type */
    int bits;
    lane wide;
} dtype_facts;

extern const dtype_facts dtype_table[DT_COUNT];

static inline bool dtype_known(int64_t number)
{
    return number >= 0 && number < DT_COUNT && dtype_table[number].name;
}

/* "float16"; "undefined" for an unknown type. */
const char *dtype_name(dtype type);

/* 0 for a type with no fixed width. */
static inline int dtype_bits(dtype type)
{
    return type >= 0 && type < DT_COUNT ? dtype_table[type].bits : 0;
}

/* In bytes, rounded up. */
static inline int dtype_size(dtype type)
{
    return (dtype_bits(type) + 7) >> 3;
}

static inline lane dtype_lane(dtype type)
{
    return dtype_known(type) ? dtype_table[type].wide : LANE_I64;
}

static inline dtype lane_dtype(lane wide)
{
    static const dtype types[LANE_COUNT] = {DT_F32, DT_F64, DT_I64, DT_C128};
    return types[wide];
}

static inline int lane_size(lane wide)
{
    return dtype_size(lane_dtype(wide));
}

/* A real type is its own. */
static inline dtype real_part_of(dtype type)
{
    return type == DT_C64 ? DT_F32 : type == DT_C128 ? DT_F64 : type == DT_C32 ? DT_F16 : type;
}

/* As torch.promote_types. DT_UNDEFINED if the two do not mix. */
dtype dtype_promote(dtype first, dtype second);
/* False for floating to integer, complex to real, and anything but bool to bool. */
bool dtype_can_cast(dtype from, dtype to);

/* Converts `count` elements between two of NUMBERS, or copies within a type, vectorised where it
 * can be. Steps are in bytes, and neither side need be aligned. Floats round to nearest even;
 * integers wrap; a float becomes an integer by truncating to int64, saturated, with NaN as 0, and
 * then wrapping. */
void convert(void *to, dtype to_type, int64_t to_step, const void *from, dtype from_type,
             int64_t from_step, int64_t count);

/* The same for dense arrays. */
void convert_dense(void *to, dtype to_type, const void *from, dtype from_type, int64_t count);

#ifdef __cplusplus
}
#endif
#endif
