/* An operator as data: its function, and the contract that its arguments are held to. */
#ifndef ACLSHIM_TENSOR_OPERATOR_INFO_H
#define ACLSHIM_TENSOR_OPERATOR_INFO_H

#include "tensor/view.h"

typedef enum argument_kind {
    ARGUMENT_VALUE,
    ARGUMENT_TEXT,
    ARGUMENT_TENSOR,
    ARGUMENT_SCALAR,
    ARGUMENT_TENSOR_LIST,
    ARGUMENT_SCALAR_LIST,
    ARGUMENT_INT_LIST,
    ARGUMENT_FLOAT_LIST,
    ARGUMENT_BOOL_LIST,
} argument_kind;

typedef union argument {
    int64_t integer;
    double floating;
    const char *text;
    const view *tensor; /* or scalar */
    const view_list *list;
    const int_list *ints;
    const float_list *floats;
    const bool_list *bools;
    const void
        *pointer; /* before binding, a handle or a descriptor; or a value that is a pointer */
} argument;

enum parameter_flag {
    PARAMETER_OPTIONAL = 1,
    /* The function is right when this input is the very same view as an output. Any other input
     * that overlaps an output is copied first. */
    PARAMETER_IN_PLACE = 2,
    /* The function understands blocked formats such as FRACTAL_NZ. */
    PARAMETER_BLOCKED = 4,
    /* A blocked format is only a label, if the view has the shape of the storage. */
    PARAMETER_ANY_LABEL = 8,
    PARAMETER_CONTIGUOUS = 16,
    PARAMETER_NONEMPTY = 32,
    /* An aclDataType that names the dtype of the first output, and may be inferred with it. */
    PARAMETER_RESULT_DTYPE = 64,
    PARAMETER_SAME_LABEL = 128,
};

enum {
    LABELLED_RANKS = 6
};

typedef struct parameter {
    const char *name; /* static text */
    argument_kind kind;
    unsigned use; /* of operand_use; 0 if the data is never touched */
    unsigned flags;
    dtype_set dtypes;
    int max_rank;
    int same_dtype_as;           /* another parameter's position plus 1, or 0 */
    dtype usual_dtype;           /* of an inferred output, unless the function settles another */
    const uint8_t *usual_labels; /* by rank, what Python lends to an ND tensor; or NULL */
} parameter;

typedef enum limit_subject {
    LIMIT_RANK,
    LIMIT_SIZE, /* along an axis, if the tensor has it */
    LIMIT_ELEMENTS,
    LIMIT_COUNT, /* of a list */
    LIMIT_VALUE, /* an integer, a text, a scalar, or each item of an array */
    LIMIT_REAL,
} limit_subject;

typedef struct limit_range {
    double lowest;
    double highest;
} limit_range;

/* One of `ranges`, `multiple` and `choices` says what is allowed. */
typedef struct limit {
    int position;
    limit_subject subject;
    int axis;
    int32_t status;     /* 0 for the operator's own */
    const char *demand; /* the same in words */
    const limit_range *ranges;
    int range_count;
    int64_t multiple;
    const char *choices;
} limit;

typedef void operator_body(plan *p, const argument *arguments);

/* How the vendor builds an operator's executor, which decides how it is told of new addresses. */
typedef enum executor_kind {
    EXECUTOR_COMPOSED,  /* a chain of kernels: it follows the handles that it was planned with */
    EXECUTOR_GENERATED, /* one kernel: it keeps addresses, by index */
    EXECUTOR_WRAPPED,   /* the same, but its indices need not be those of the parameters */
} executor_kind;

typedef struct operator_info {
    const char *name;
    const char *planner_name; /* of phase one */
    operator_body *body;
    const parameter *parameters;
    int parameter_count;
    const limit *limits;
    int limit_count;
    int32_t null_status;    /* 0 for 161001 */
    int32_t refusal_status; /* 0 for 161002 */
    /* An empty first tensor succeeds, and does nothing, before the function has checked a shape. */
    bool empty_first;
    bool no_workspace;
    executor_kind kind;
} operator_info;

#endif
