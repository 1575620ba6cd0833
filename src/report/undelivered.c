#include "report/undelivered.h"

#include "report/finding.h"

void report_undelivered(const api_call *call, const char *what)
{
    finding found = {.kind = FINDING_IGNORED_ARGUMENT, .call = *call};
    found.hardware = "the data is collected";
    found.fix = "`aclshim run --trace FILE` records every task, with the host's times";
    report_finding(&found, "this asks for %s, which aclshim does not write", what);
}
