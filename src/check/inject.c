/* Failures on request, so that a program's error paths can be tested. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/thread.h"
#include "check/phrase.h"
#include "report/journal.h"
#include "report/place.h"

enum {
    POINTS = FAIL_SYNC + 1,
    MAX_PLANNED = 64,
};

static const char *const point_names[POINTS] = {
    [FAIL_ALLOCATION] = "allocation",
    [FAIL_LAUNCH] = "launch",
    [FAIL_SYNC] = "sync",
};

typedef struct planned_failure {
    failure_point point;
    unsigned long long number;
    bool and_later;
} planned_failure;

static planned_failure planned[MAX_PLANNED];
static int planned_count;
static unsigned long long calls_so_far[POINTS];

/* "launch:3" or "launch:3+". Returns what follows it, or NULL. */
static const char *parse_failure(const char *text, planned_failure *failure)
{
    for (int point = 0; point < POINTS; point++) {
        const size_t length = strlen(point_names[point]);
        if (strncmp(text, point_names[point], length) == 0 && text[length] == ':' &&
            isdigit((unsigned char)text[length + 1])) {
            char *end = NULL;
            failure->point = (failure_point)point;
            failure->number = strtoull(text + length + 1, &end, 10);
            failure->and_later = *end == '+';
            return failure->number > 0 ? end + failure->and_later : NULL;
        }
    }
    return NULL;
}

bool failures_planned(void)
{
    const char *setting = getenv("ACLSHIM_FAIL");
    planned_count = 0;
    for (const char *rest = setting; rest != NULL && *rest != '\0'; rest += *rest == ',') {
        rest = planned_count < MAX_PLANNED ? parse_failure(rest, &planned[planned_count++]) : NULL;
        if (rest == NULL || (*rest != ',' && *rest != '\0')) {
            fprintf(stderr,
                    "aclshim: ACLSHIM_FAIL is \"%s\" and is ignored; it takes up to %d items "
                    "such as allocation:3,launch:1,sync:2+\n",
                    setting, MAX_PLANNED);
            return false;
        }
    }
    return planned_count > 0;
}

static void announce(failure_point point, const api_call *call)
{
    draft line;
    if (!report_is_heard() || !draft_open(&line)) {
        return;
    }
    const place where = place_of(call->site, true);
    const phrase name = format_phrase("%s:%llu", point_names[point], calls_so_far[point]);
    fprintf(line.out, "aclshim: --fail %s fails %s at ", name.text, call->function);
    print_frame(line.out, &where.frames[0]);
    fputc('\n', line.out);
    char *text = draft_close(&line);
    journal_event(name.text, 1, text);
    free(text);
}

bool should_fail(failure_point point, const api_call *call)
{
    const unsigned long long number = ++calls_so_far[point];
    bool fails = false;
    for (const planned_failure *next = planned; next < planned + planned_count; next++) {
        if (next->point == point && number == next->number) {
            announce(point, call);
            fails = true;
            break;
        }
        fails |= next->point == point && next->and_later && number > next->number;
    }
    /* A failure that was asked for is no finding. */
    this_thread.has_finding |= fails;
    return fails;
}
