#include "hccl/disagreement.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "hccl/transfers.h"

/* Such as "HcclSend (count 4, float32) at ring.c:12 in main". Empty for a rank that is not asked.
 */
typedef struct account {
    char text[FUNCTION_BYTES + TERMS_BYTES + PLACE_BYTES + 16];
} account;

enum {
    EVERY_RANK = -1
};

static void exchange_accounts(communicator *group, task *work, account *accounts, int with,
                              uint64_t tag)
{
    transfers wire;
    if (!transfers_begin(&wire, group, work, 2 * (size_t)group->size))
        return;
    for (int rank = 0; rank < group->size; rank++) {
        if (rank == group->rank || (with != EVERY_RANK && rank != with))
            continue;
        accounts[rank] = (account){"something else"};
        transfers_receive(&wire, rank, tag, &accounts[rank], sizeof(account) - 1);
        transfers_send(&wire, rank, tag, &accounts[group->rank], sizeof(account) - 1);
    }
    transfers_try(&wire);
    transfers_end(&wire);
}

/* Names the ranks whose account is that of `first`, and empties their accounts. */
static void print_alike(FILE *out, account *accounts, int size, int first)
{
    const account shared = accounts[first];
    int alike = 0;
    for (int rank = first; rank < size; rank++)
        alike += strcmp(accounts[rank].text, shared.text) == 0;
    fputs(alike > 1 ? "ranks" : "rank", out);
    for (int rank = first, left = alike; left > 0; rank++) {
        if (strcmp(accounts[rank].text, shared.text) != 0)
            continue;
        fprintf(out, "%s %d", left == alike ? "" : left == 1 ? " and" : ",", rank);
        accounts[rank].text[0] = '\0';
        left--;
    }
    fprintf(out, " %s %s", alike > 1 ? "call" : "calls", shared.text);
}

/* From malloc; NULL without memory. */
static char *gather_accounts(communicator *group, task *work, int with, uint64_t tag,
                             const api_call *own, const char *terms)
{
    account *accounts = calloc((size_t)group->size, sizeof *accounts);
    char *text = NULL;
    size_t length = 0;
    FILE *out = accounts ? open_memstream(&text, &length) : NULL;
    if (out) {
        char place[PLACE_BYTES];
        describe_place(place, own);
        snprintf(accounts[group->rank].text, sizeof accounts->text, "%s%s%s%s at %s", own->function,
                 *terms ? " (" : "", terms, *terms ? ")" : "", place);
        exchange_accounts(group, work, accounts, with, tag);
        for (int rank = 0; rank < group->size; rank++) {
            if (!accounts[rank].text[0])
                continue;
            fputs(ftell(out) > 0 ? "; " : "", out);
            print_alike(out, accounts, group->size, rank);
        }
        fclose(out);
    }
    free(accounts);
    return text;
}

bool collective_disagrees(const collective *call, const char *detail, const api_call *own,
                          const char *terms)
{
    communicator *group = call->group;
    char *accounts = gather_accounts(group, call->work, EVERY_RANK,
                                     tag_of(group, CHANNEL_PLACE, call->number), own, terms);
    fail_by_mismatch(group, call->work,
                     "the ranks disagree in their collective %" PRIu64 ": %s%s%s", call->number,
                     detail, *detail ? "; " : "", accounts ? accounts : "");
    free(accounts);
    return false;
}

bool pair_disagrees(communicator *group, task *work, int rank, const api_call *own,
                    const char *terms)
{
    char *accounts =
        gather_accounts(group, work, rank, tag_of(group, CHANNEL_PAIR_PLACE, 0), own, terms);
    fail_by_mismatch(group, work, "a send and its receive disagree: %s", accounts ? accounts : "");
    free(accounts);
    return false;
}
