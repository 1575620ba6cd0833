#include "ops/primitives/ignored.h"

#include "report/finding.h"

static void report(const plan *p, const char *sentence)
{
    finding found = {.kind = FINDING_IGNORED_ARGUMENT,
                     .call = p->call,
                     .label = p->running ? p->running->label : NULL};
    report_finding(&found, "%s", sentence);
}

void warn_ignored(plan *p, const char *sentence)
{
    if (!p->running && !p->is_inferring && !refused(p))
        report(p, sentence);
}

void warn_misread(plan *p, const char *sentence)
{
    if (computing(p))
        report(p, sentence);
}
