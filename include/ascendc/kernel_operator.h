// Ascend C for the vector core, simulated on the host. docs/ascendc.md lists what is covered.
#ifndef ACLSHIM_ASCENDC_KERNEL_OPERATOR_H
#define ACLSHIM_ASCENDC_KERNEL_OPERATOR_H

// Kernels use these without including them: the first few stand in for compiler built-ins.
#include <cfloat>
#include <climits>
#include <limits>
#include <math.h>
#if defined(ASCENDC_CPU_DEBUG) || defined(ASCEND_CPU_DEBUG)
#include <iostream>
#endif

#include "kernel_operator/copy.h"
#include "kernel_operator/cube/copy.h"
#include "kernel_operator/cube/fixpipe.h"
#include "kernel_operator/cube/intrinsics.h"
#include "kernel_operator/cube/load.h"
#include "kernel_operator/cube/mmad.h"
#include "kernel_operator/intrinsics.h"
#include "kernel_operator/language.h"
#include "kernel_operator/launch.h"
#include "kernel_operator/library/arange.h"
#include "kernel_operator/library/broadcast.h"
#include "kernel_operator/library/filters.h"
#include "kernel_operator/library/layouts.h"
#include "kernel_operator/library/maths.h"
#include "kernel_operator/library/norms.h"
#include "kernel_operator/library/quantisation.h"
#include "kernel_operator/library/softmax.h"
#include "kernel_operator/library/sorting.h"
#include "kernel_operator/library/sums.h"
#include "kernel_operator/meetings.h"
#include "kernel_operator/pipe.h"
#include "kernel_operator/pool.h"
#include "kernel_operator/print.h"
#include "kernel_operator/rearrange.h"
#include "kernel_operator/reduce.h"
#include "kernel_operator/registers.h"
#include "kernel_operator/scalar.h"
#include "kernel_operator/tensor_list.h"
#include "kernel_operator/transpose.h"
#include "kernel_operator/unsupported.h"
#include "kernel_operator/vector.h"
#include "kernel_tiling/kernel_tiling.h"

#ifdef ASCENDC_CPU_DEBUG
#include "tikicpulib.h"
#endif

// `aclshim c++` lists the templates that the source calls without naming their namespace.
#ifdef ACLSHIM_UNQUALIFIED
#define ACLSHIM_IN_SCOPE(Name)                                                                     \
    template <typename>                                                                            \
    void Name(AscendC::Shim::Site);
ACLSHIM_UNQUALIFIED
#endif

#endif
