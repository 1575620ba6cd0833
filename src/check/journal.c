#include "check/journal.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool draft_open(draft *text)
{
    *text = (draft){0};
    text->out = open_memstream(&text->text, &text->length);
    return text->out != NULL;
}

char *draft_close(draft *text)
{
    if (fclose(text->out) != 0) {
        free(text->text);
        return NULL;
    }
    return text->text;
}

void json_field(FILE *out, const char *key, const char *value)
{
    if (value == NULL) {
        return;
    }
    fprintf(out, ",\"%s\":\"", key);
    for (const unsigned char *next = (const unsigned char *)value; *next != '\0'; next++) {
        if (*next < ' ' || *next == '"' || *next == '\\') {
            fprintf(out, "\\u%04x", *next);
        } else {
            fputc(*next, out);
        }
    }
    fputc('"', out);
}

/* Opened for each line, because programs close descriptors that they do not know. */
static int open_journal(const char *path)
{
    const int flags = O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC;
    const char *mark = strstr(path, "%p");
    if (mark == NULL) {
        return open(path, flags, 0666);
    }
    char *own_path = NULL;
    if (asprintf(&own_path, "%.*s%d%s", (int)(mark - path), path, getpid(), mark + 2) < 0) {
        return -1;
    }
    const int file = open(own_path, flags, 0666);
    free(own_path);
    return file;
}

bool journal_append(const char *path, const char *format, ...)
{
    char *line = NULL;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&line, format, arguments);
    va_end(arguments);
    if (length < 0) {
        return false;
    }
    const int file = open_journal(path);
    const bool written = file >= 0 && write(file, line, (size_t)length) == length;
    if (file >= 0) {
        close(file);
    }
    free(line);
    return written;
}

static char *first_report_path;

__attribute__((constructor)) static void remember_report_path(void)
{
    const char *path = getenv("ACLSHIM_REPORT");
    first_report_path = path != NULL ? strdup(path) : NULL;
}

const char *report_path(void)
{
    const char *path = getenv("ACLSHIM_REPORT");
    if (path == NULL) {
        path = first_report_path;
    }
    return path != NULL && path[0] != '\0' ? path : NULL;
}

bool journal_event(const char *event, unsigned long long count, const char *text)
{
    const char *path = report_path();
    draft fields;
    if (path == NULL || !draft_open(&fields)) {
        return false;
    }
    json_field(fields.out, "event", event);
    json_field(fields.out, "text", text);
    char *json = draft_close(&fields);
    const bool written =
        json != NULL && journal_append(path, "{\"version\":%d%s,\"count\":%llu,\"pid\":%d}\n",
                                       REPORT_VERSION, json, count, getpid());
    free(json);
    return written;
}
