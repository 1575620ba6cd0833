#include "ops/formats/nz.h"

#include "kernels/blocked.h"

static blocked_layout layout_of(const view *plain, const view *panels)
{
    return nz_layout(dtype_bits(plain->dtype), panels->shape[3], plain->rank, plain->shape,
                     plain->strides);
}

void op_pack_nz(plan *p, const view *plain, const view *panels)
{
    if (!computing(p))
        return;
    const blocked_layout layout = layout_of(plain, panels);
    blocked_pack(panels->data, plain->data, &layout);
}

void op_unpack_nz(plan *p, const view *panels, const view *plain)
{
    if (!computing(p))
        return;
    blocked_layout layout = layout_of(plain, panels);
    layout.blocked_batch_strides[0] = panels->strides[0];
    layout.panel_stride = panels->strides[1];
    layout.panel_row_stride = panels->strides[2];
    layout.panel_column_stride = panels->strides[3];
    blocked_unpack(plain->data, panels->data, &layout);
}
