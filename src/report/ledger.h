/* The findings that this process has reported. Hold the lock. */
#ifndef ACLSHIM_REPORT_LEDGER_H
#define ACLSHIM_REPORT_LEDGER_H

/* Brings the counts of repeated findings in the report up to date. */
void ledger_flush(void);

/* The same, as the process exits. */
void ledger_close(void);

/* Forgets them all, as a forked child must. */
void ledger_clear(void);

#endif
