#include "check/trace.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "check/phrase.h"
#include "report/journal.h"
#include "report/place.h"
#include "report/rank.h"

enum {
    MAX_OPERANDS_SHOWN = 16
};

static char *trace_path;

/* Viewers take a thread id to be unique across processes, and 0 to be the idle task. */
static uint64_t thread_of(uint64_t track)
{
    enum {
        PID_BITS = 22
    };
    return track << PID_BITS | (uint64_t)getpid();
}

/* `fields` is the rest of the JSON object, and is closed here. */
static void write_event(const char *phase, trace_point when, draft *fields)
{
    char *rest = draft_close(fields);
    if (rest != NULL) {
        journal_append(trace_path,
                       "{\"ph\":\"%s\",\"pid\":%d,\"tid\":%" PRIu64 ",\"ts\":%" PRIu64 ".%03" PRIu64
                       "%s}\n",
                       phase, getpid(), thread_of(when.track), when.nanoseconds / 1000,
                       when.nanoseconds % 1000, rest);
    }
    free(rest);
}

static void write_name(const char *of, uint64_t track, const char *name)
{
    draft fields;
    if (draft_open(&fields)) {
        fprintf(fields.out, ",\"name\":\"%s\",\"args\":{\"track\":%" PRIu64, of, track);
        json_field(fields.out, "name", name);
        fputc('}', fields.out);
        write_event("M", trace_now(track), &fields);
    }
}

static void name_process(void)
{
    const int rank = launcher_rank();
    const char *program = program_invocation_short_name;
    write_name("process_name", 0,
               rank < 0 ? program : format_phrase("rank %d (%s)", rank, program).text);
    draft fields;
    if (rank >= 0 && draft_open(&fields)) {
        fprintf(fields.out, ",\"name\":\"process_sort_index\",\"args\":{\"sort_index\":%d}", rank);
        write_event("M", trace_now(0), &fields);
    }
}

bool trace_start(void)
{
    const char *path = getenv("ACLSHIM_TRACE");
    if (path == NULL || path[0] == '\0') {
        return false;
    }
    free(trace_path);
    trace_path = strdup(path);
    if (trace_path != NULL) {
        name_process();
        write_name("thread_name", 0, "host");
    }
    return trace_path != NULL;
}

uint64_t trace_new_track(const stream_info *stream)
{
    static uint64_t last_track;
    const char *role = stream->is_default ? " (default)" : "";
    const phrase name = format_phrase("device %d, stream %d%s", stream->device, stream->id,
                                      stream->is_graph_lane ? " (in a graph)" : role);
    write_name("thread_name", ++last_track, name.text);
    return last_track;
}

trace_point trace_now(uint64_t track)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (trace_point){track, (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec};
}

static void site_field(FILE *out, call_site site)
{
    draft text;
    if (draft_open(&text)) {
        const place where = place_of(site, false);
        print_frame(text.out, &where.frames[0]);
        char *description = draft_close(&text);
        json_field(out, "at", description);
        free(description);
    }
}

static void write_slice(trace_point start, bool has_ended, const actor *who,
                        const operand *operands, int32_t count)
{
    const uint64_t duration = trace_now(start.track).nanoseconds - start.nanoseconds;
    draft fields;
    if (!draft_open(&fields)) {
        return;
    }
    json_field(fields.out, "name", who->call.function);
    if (has_ended) {
        fprintf(fields.out, ",\"dur\":%" PRIu64 ".%03" PRIu64, duration / 1000, duration % 1000);
    }
    fprintf(fields.out, ",\"args\":{\"replayed\":%s",
            who->replay.function != NULL ? "true" : "false");
    json_field(fields.out, "label", who->label);
    site_field(fields.out, who->call.site);
    for (int32_t i = 0; i < count && i < MAX_OPERANDS_SHOWN; i++) {
        json_field(fields.out, format_phrase("operand %d", i).text, view_phrase(&operands[i]).text);
    }
    fputc('}', fields.out);
    write_event(has_ended ? "X" : "B", start, &fields);
}

void trace_slice(trace_point start, const actor *who, const operand *operands, int32_t count)
{
    write_slice(start, true, who, operands, count);
}

void trace_open_slice(trace_point start, const actor *who, const operand *operands, int32_t count)
{
    write_slice(start, false, who, operands, count);
}

void trace_close_slice(uint64_t track, const char *name)
{
    draft fields;
    if (draft_open(&fields)) {
        json_field(fields.out, "name", name);
        write_event("E", trace_now(track), &fields);
    }
}

static void write_arrow_end(const char *phase, trace_point when, uint64_t id)
{
    draft fields;
    if (draft_open(&fields)) {
        fprintf(fields.out, ",\"name\":\"wait\",\"cat\":\"order\",\"bp\":\"e\",\"id\":%" PRIu64,
                thread_of(id));
        write_event(phase, when, &fields);
    }
}

void trace_arrow(trace_point from, trace_point to)
{
    static uint64_t last_arrow;
    last_arrow++;
    write_arrow_end("s", from, last_arrow);
    write_arrow_end("f", to, last_arrow);
}
