/* What is always said about each kind of mistake. */
#ifndef ACLSHIM_REPORT_KINDS_H
#define ACLSHIM_REPORT_KINDS_H

#include "report/finding.h"

typedef struct kind_text {
    const char *name; /* the stable id */
    finding_severity severity;
    const char *hardware;
    const char *fix;
} kind_text;

extern const kind_text kind_texts[FINDING_KINDS];

#endif
