/* The folder is named and laid out as the vendor's, because torch-npu looks for it. The events in
 * it are ours: a line of JSON each, with times in nanoseconds. */
#include "profiling/recording.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "report/journal.h"
#include "runtime/stream/scheduler.h"

static const uint64_t TASK_TIMES =
    ACL_PROF_TASK_TIME | ACL_PROF_TASK_TIME_L0 | ACL_PROF_TASK_TIME_L2 | ACL_PROF_TASK_TIME_L3;

static char *results_folder;
static char *profile_folder; /* made by the first start */
static FILE *events;         /* NULL while stopped */
static bool wants_marks;

/* With its parents. */
static bool make_folder(char *path)
{
    for (char *slash = path; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0750);
        *slash = '/';
    }
    return mkdir(path, 0750) == 0 || errno == EEXIST;
}

bool recording_open(const api_call *call, const char *results, size_t length)
{
    char path[PATH_MAX + 2];
    snprintf(path, sizeof path, "%.*s/", (int)length, results);
    /* Absolute, since the program may change its directory before it starts. */
    results_folder = *results && make_folder(path) ? realpath(path, NULL) : NULL;
    if (!results_folder)
        refuse(call, ACL_ERROR_INVALID_FILE, "profilerResultPath is \"%.*s\", which is no folder",
               (int)length, results);
    return results_folder != NULL;
}

static FILE *open_in_profile(const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", profile_folder, name);
    return fopen(path, "ae");
}

static int64_t nanoseconds_on(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (int64_t)time.tv_sec * SECOND + time.tv_nsec;
}

/* Events are timed by the raw clock, as torch-npu's are. It reads this to turn both into dates. */
static bool write_start_info(void)
{
    FILE *file = open_in_profile("host/start_info");
    if (!file)
        return false;
    fprintf(file, "{\"collectionTimeBegin\":\"%" PRId64 "\",\"clockMonotonicRaw\":\"%" PRId64 "\"}",
            nanoseconds_on(CLOCK_REALTIME) / 1000, nanoseconds_on(CLOCK_MONOTONIC_RAW));
    return fclose(file) == 0;
}

static bool make_profile_folder(void)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/PROF_000001_%" PRId64 "_XXXXXX", results_folder,
             nanoseconds_on(CLOCK_REALTIME) / MILLISECOND);
    profile_folder = mkdtemp(path) ? strdup(path) : NULL;
    if (!profile_folder)
        return false;
    snprintf(path, sizeof path, "%s/host", profile_folder);
    return make_folder(path) && write_start_info();
}

static void write_shapes(const char *key, const task *work, unsigned use)
{
    const char *separator = "";
    fprintf(events, ",\"%s\":[", key);
    for (int32_t i = 0; i < work->operand_count; i++) {
        const operand *view = &work->operands[i];
        if (!(view->use & use) || (view->use & USE_WORKSPACE))
            continue;
        fprintf(events, "%s[", separator);
        for (int32_t axis = 0; axis < view->rank; axis++)
            fprintf(events, "%s%" PRId64, axis ? "," : "", view->shape[axis]);
        fputc(']', events);
        separator = ",";
    }
    fputc(']', events);
}

static void open_event(const char *kind, int32_t thread)
{
    fprintf(events, "{\"kind\":\"%s\",\"pid\":%d,\"thread\":%d,\"time\":%" PRId64, kind, getpid(),
            thread, nanoseconds_on(CLOCK_MONOTONIC_RAW));
}

static void record_task(const struct stream *stream, const struct job *job)
{
    const task *work = job->info.work;
    if (!work || job->started_at == 0)
        return;
    /* A graph's task was queued when it was captured, which is of no interest now. */
    const int64_t queued_at = job->info.replay || !job->made_at ? job->started_at : job->made_at;
    const int64_t now = clock_now();
    open_event("task", job->thread);
    json_field(events, "name", job->info.call.function);
    json_field(events, "label", work->label);
    fprintf(events, ",\"device\":%d,\"stream\":%d,\"duration\":%" PRId64 ",\"delay\":%" PRId64,
            stream->info.device, stream->info.id, now - job->started_at,
            job->started_at - queued_at);
    write_shapes("inputs", work, USE_READ);
    write_shapes("outputs", work, USE_WRITE);
    fputs("}\n", events);
}

bool recording_start(const api_call *call, const profile_request *request)
{
    if (!events && (profile_folder || make_profile_folder())) {
        events = open_in_profile("host/aclshim.jsonl");
        /* Then a crash loses nothing, and a forked child repeats nothing. */
        if (events)
            setlinebuf(events);
    }
    if (!events) {
        refuse(call, ACL_ERROR_PROFILING_FAILURE, "cannot write in %s: %s", results_folder,
               strerror(errno));
        return false;
    }
    /* They stay empty, but tell torch-npu which device its records of memory are of. */
    for (uint32_t i = 0; i < request->device_count; i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/device_%u", profile_folder, request->devices[i]);
        make_folder(path);
    }
    wants_marks |= (request->wanted & ACL_PROF_MSPROFTX) != 0;
    if (request->wanted & TASK_TIMES)
        scheduler_time_jobs(record_task);
    return true;
}

bool recording_stop(const api_call *call)
{
    if (!events)
        return true;
    scheduler_time_jobs(NULL);
    wants_marks = false;
    const bool has_gaps = ferror(events);
    const bool is_whole = fclose(events) == 0 && !has_gaps;
    events = NULL;
    if (!is_whole)
        refuse(call, ACL_ERROR_PROFILING_FAILURE, "some events could not be written in %s",
               profile_folder);
    return is_whole;
}

void recording_close(void)
{
    free(results_folder);
    free(profile_folder);
    results_folder = profile_folder = NULL;
}

static void record_note(const char *kind, uint64_t range, const char *message, const char *domain)
{
    if (!wants_marks)
        return;
    open_event(kind, thread_id());
    json_field(events, "name", message);
    json_field(events, "domain", domain);
    fprintf(events, ",\"range\":%" PRIu64 "}\n", range);
}

void record_mark(const char *message, const char *domain)
{
    record_note("mark", 0, message, domain);
}

void record_range_start(uint64_t range, const char *message, const char *domain)
{
    record_note("start", range, message, domain);
}

void record_range_end(uint64_t range)
{
    record_note("end", range, NULL, NULL);
}

uint64_t new_range(void)
{
    static uint64_t last_range;
    return ++last_range;
}
