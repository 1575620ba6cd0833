/* The host copying the output of a task that is still held up, and so is in no log yet.
 *
 * The program may itself release the task afterwards, and then the copy is ordered before it. So
 * this is a warning, and bytes that an earlier task wrote are taken to be the result it wanted. */
#include "check/checks.h"
#include "check/phrase.h"
#include "check/shadow.h"
#include "runtime/stream/scheduler.h"

enum {
    MAX_VISITS = 1024 /* so that a long backlog does not slow every copy */
};

typedef struct search {
    const actor *reader;
    const touch *read;
    int visits;
} search;

static bool writes_into(const operand *view, const footprint *bytes)
{
    const unsigned vague = USE_SPARSE | USE_WORKSPACE | USE_OPAQUE;
    footprint written;
    return (view->use & (USE_WRITE | vague)) == USE_WRITE &&
           footprint_of(view, &written) == FOOTPRINT_FOUND && footprints_overlap(&written, bytes);
}

static bool holds_earlier_result(const touch *read)
{
    const shadow *state = shadow_of(read->block);
    for (uint32_t i = 0; state != NULL && i < state->log_count; i++) {
        access_log *log = &state->logs[i];
        if (log->writes && access_log_find(log, &read->bytes, 0, NULL, NULL) != NULL) {
            return true;
        }
    }
    return false;
}

static void report(const search *wanted, const actor *writer, const operand *output)
{
    const operand *source = wanted->read->view;
    finding found = finding_by(FINDING_READ_BEFORE_SYNC, wanted->reader);
    found.severity = SEVERITY_WARNING;
    add_step(&found, "queued", writer->call);
    add_step(&found, "in a graph launched", writer->replay);
    add_creation(&found, wanted->read->block);
    report_finding(&found, "the host reads %s, which %s is still waiting to write (as %s)",
                   view_phrase(source).text, actor_phrase(writer).text,
                   name_phrase(output->name, output->member).text);
}

static bool visit(const stream_info *stream, const job_info *job, void *context)
{
    search *wanted = context;
    for (int32_t i = 0; job->work != NULL && i < job->work->operand_count; i++) {
        const operand *view = &job->work->operands[i];
        if (writes_into(view, &wanted->read->bytes)) {
            if (!holds_earlier_result(wanted->read)) {
                const actor writer = actor_of_job(stream, job);
                report(wanted, &writer, view);
            }
            return false;
        }
    }
    return ++wanted->visits < MAX_VISITS;
}

void check_waiting_writers(const access_set *set)
{
    for (const touch *use = set->touches; use < set->touches + set->count; use++) {
        if (use->block != NULL && !touch_writes(use)) {
            each_waiting_job(visit, &(search){.reader = &set->who, .read = use});
        }
    }
}
