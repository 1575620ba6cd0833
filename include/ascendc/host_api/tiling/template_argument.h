// The ASCENDC_TPL_* lists, which only the vendor's build reads.
#ifndef ACLSHIM_ASCENDC_TEMPLATE_ARGUMENT_H
#define ACLSHIM_ASCENDC_TEMPLATE_ARGUMENT_H

#include "../../kernel_operator/language.h"

#endif
