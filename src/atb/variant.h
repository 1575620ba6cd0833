/* The dtype table: each variant's tensors, and the dtypes and formats that they may have. */
#ifndef ACLSHIM_ATB_VARIANT_H
#define ACLSHIM_ATB_VARIANT_H

#include <acl/acl_base.h>

namespace aclshim
{

struct Slot {
    const char *name;
    bool may_be_empty;
};

struct Cell {
    aclDataType dtype;
    aclFormat format;
};

struct Variant {
    const char *operation;
    const char *name;
    int inputs;
    int outputs;
    int rows;
    const Slot *slots; // the inputs, then the outputs
    const Cell *cells; // a cell for each slot, row after row
};

/* Generated from src/abi/atb/dtypes.tsv. The last entry has no operation. */
extern const Variant all_variants[];

} // namespace aclshim
#endif
