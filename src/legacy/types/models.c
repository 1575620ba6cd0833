#include "legacy/types/models.h"

#include "formulas/arithmetic.h"

void squared_difference(plan *p, const view *a, const view *b, const view *y)
{
    const view *difference = mapped(p, &formula_subtract, a, b);
    op_map(p, &formula_multiply, y, difference, difference);
}
