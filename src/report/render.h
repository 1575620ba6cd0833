/* A finding as people and programs read it. */
#ifndef ACLSHIM_REPORT_RENDER_H
#define ACLSHIM_REPORT_RENDER_H

#include "report/finding.h"
#include "report/place.h"

/* `found` has its severity and fix filled in, and `where` is the place of its call. Both return
 * text for the caller to free, or NULL. Hold the lock. */

char *render_text(const finding *found, const place *where, const char *message);

/* The fields of a JSON object, each with a comma before it. */
char *render_json(const finding *found, const place *where, const char *message, const char *text);

#endif
