/* Putting the settings into effect, at the first call that needs them. */
#ifndef ACLSHIM_RUNTIME_START_H
#define ACLSHIM_RUNTIME_START_H

#include "base/settings.h"
#include "chip/chip.h"
#include "report/finding.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Whether `aclshim run --fail` has chosen any call. */
extern bool injects_failures;

/* A bad variable keeps its default. */
void runtime_start(void);

/* As runtime_start; but false, after refusing, if a variable is bad. */
bool require_settings(const api_call *call);

#ifdef __cplusplus
}
#endif
#endif
