#include "report/symbols.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/heap.h"

enum {
    BATCH = 64
};

static void *symbols;

static int compare_symbols(const void *left, const void *right)
{
    return compare_numbers(((const symbol *)left)->address, ((const symbol *)right)->address);
}

/* The record for an address; a new one knows only its library. */
static symbol *record_for(uintptr_t address)
{
    const symbol key = {.address = address};
    symbol *record = tree_find(&key, &symbols, compare_symbols);
    if (record != NULL) {
        return record;
    }
    record = heap_zeroed(sizeof *record);
    if (record == NULL) {
        return NULL;
    }
    const module home = module_at(address);
    record->address = address;
    record->role = home.role;
    record->frame_count = 1;
    record->frames[0].library = heap_intern(home.path);
    record->frames[0].offset = address - home.bias;
    record->is_looked_up = home.role != MODULE_USER || record->frames[0].library == NULL;
    if (!heap_insert(record, &symbols, compare_symbols)) {
        free(record);
        return NULL;
    }
    return record;
}

/* Returns the child's output, or NULL if there is no addr2line. */
static FILE *start_addr2line(symbol *const *batch, int count, pid_t *child)
{
    enum {
        OPTIONS = 4
    };
    static char offsets[BATCH][24];
    static char *arguments[OPTIONS + BATCH + 1] = {"addr2line", "-afiC", "-e"};
    /* Nothing is inherited, so no sanitizer is preloaded into it and no symbol server is asked. */
    static char *const environment[] = {"LC_ALL=C", NULL};

    arguments[OPTIONS - 1] = (char *)batch[0]->frames[0].library;
    for (int i = 0; i < count; i++) {
        /* One byte back is inside the call, and so on its line. */
        snprintf(offsets[i], sizeof offsets[i], "0x%" PRIxPTR, batch[i]->frames[0].offset - 1);
        arguments[OPTIONS + i] = offsets[i];
    }
    arguments[OPTIONS + count] = NULL;

    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        return NULL;
    }
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    const int failure = posix_spawnp(child, arguments[0], &actions, NULL, arguments, environment);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    FILE *output = failure == 0 ? fdopen(ends[0], "r") : NULL;
    if (output == NULL) {
        close(ends[0]);
    }
    return output;
}

static bool read_line(FILE *output, char **line, size_t *room)
{
    while (getline(line, room, output) < 0) {
        if (feof(output) || errno != EINTR) {
            return false;
        }
        clearerr(output);
    }
    (*line)[strcspn(*line, "\n")] = '\0';
    return true;
}

/* "file:line", perhaps with " (discriminator 2)" after it. What is unknown is "??", "?" or 0. */
static void parse_position(source_frame *frame, char *position)
{
    char *colon = strrchr(position, ':');
    frame->line = colon != NULL ? (int)strtol(colon + 1, NULL, 10) : 0;
    frame->file = NULL;
    if (frame->line > 0) {
        *colon = '\0';
        frame->file = heap_intern(position);
    }
}

/* For each address: a line that repeats it, then a function and a position for each frame. */
static void parse_answers(FILE *output, symbol *const *batch, int count)
{
    char *line = NULL;
    size_t room = 0;
    int current = -1;
    int depth = 0;
    while (read_line(output, &line, &room)) {
        if (strncmp(line, "0x", 2) == 0) {
            current++;
            depth = 0;
            continue;
        }
        if (current < 0 || current >= count) {
            break;
        }
        /* Of too many frames, the outermost is kept, since it is the likeliest to be the user's. */
        symbol *record = batch[current];
        depth += depth < MAX_INLINED;
        source_frame frame = record->frames[0];
        frame.function = strcmp(line, "??") != 0 ? heap_intern(line) : NULL;
        if (read_line(output, &line, &room)) {
            parse_position(&frame, line);
            record->frames[depth - 1] = frame;
            record->frame_count = depth;
        }
    }
    free(line);
}

static void look_up_batch(symbol *const *batch, int count)
{
    /* In a stripped library, addr2line would slowly name whichever export comes before. */
    if (!has_symbol_table(batch[0]->frames[0].library)) {
        return;
    }
    pid_t child = 0;
    FILE *output = start_addr2line(batch, count, &child);
    if (output == NULL) {
        return;
    }
    parse_answers(output, batch, count);
    fclose(output);
    while (waitpid(child, NULL, 0) < 0 && errno == EINTR) {
    }
}

void symbols_look_up(const uintptr_t *addresses, int count)
{
    static symbol *batch[BATCH];
    for (;;) {
        int size = 0;
        for (int i = 0; i < count && size < BATCH; i++) {
            symbol *record = record_for(addresses[i]);
            if (record != NULL && !record->is_looked_up &&
                (size == 0 || record->frames[0].library == batch[0]->frames[0].library)) {
                record->is_looked_up = true;
                batch[size++] = record;
            }
        }
        if (size == 0) {
            return;
        }
        look_up_batch(batch, size);
    }
}

const symbol *symbol_at(uintptr_t address)
{
    symbols_look_up(&address, 1);
    return record_for(address);
}
