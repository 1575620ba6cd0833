/* Reporting that ranks' calls differ. Looking up a source line is slow, so ranks exchange theirs
 * only now. Every rank concerned must call the same function, which faults its task. */
#ifndef ACLSHIM_HCCL_DISAGREEMENT_H
#define ACLSHIM_HCCL_DISAGREEMENT_H

#include "hccl/failure.h"

/* `own` and `terms` are this rank's side. `detail` may be empty. */
bool collective_disagrees(const collective *call, const char *detail, const api_call *own,
                          const char *terms);

/* A send and its receive, of which `own` is one and `rank` makes the other. */
bool pair_disagrees(communicator *group, task *work, int rank, const api_call *own,
                    const char *terms);

#endif
