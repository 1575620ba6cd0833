/* Which rank of a distributed job this process is. */
#ifndef ACLSHIM_REPORT_RANK_H
#define ACLSHIM_REPORT_RANK_H

/* As its launcher says, such as torchrun or mpirun; or -1. */
int launcher_rank(void);

#endif
