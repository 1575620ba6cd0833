#include "report/rank.h"

#include <stdlib.h>

enum {
    MAX_RANK = 1 << 20
};

/* Read each time, since a program that starts its own workers sets these late. */
int launcher_rank(void)
{
    static const char *const names[] = {"RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "RANK_ID"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const char *text = getenv(names[i]);
        char *end = NULL;
        const long rank = text != NULL ? strtol(text, &end, 10) : -1;
        if (rank >= 0 && rank < MAX_RANK && end != text && *end == '\0') {
            return (int)rank;
        }
    }
    return -1;
}
