#include "base/json.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

enum {
    MAX_FILE_BYTES = 10 << 20,
    MAX_DEPTH = 64,
    MAX_VALUES = 1000000,
};

typedef struct parser {
    const char *at;
    int line;
    const char *expected; /* what was missing, after a failure */
    json_file *file;
    int capacity;
} parser;

static bool fail(parser *json, const char *expected)
{
    json->expected = expected;
    return false;
}

static void skip_space(parser *json)
{
    for (; *json->at && strchr(" \t\r\n", *json->at); json->at++)
        json->line += json->at[0] == '\n' || (json->at[0] == '\r' && json->at[1] != '\n');
}

static bool accept(parser *json, const char *token)
{
    skip_space(json);
    if (strncmp(json->at, token, strlen(token)) != 0)
        return false;
    json->at += strlen(token);
    return true;
}

static bool read_string(parser *json, json_text *text)
{
    if (!accept(json, "\""))
        return fail(json, "a name in double quotes");
    const char *start = json->at;
    for (; *json->at != '"'; json->at++) {
        if (*json->at == '\\')
            json->at++;
        if ((unsigned char)*json->at < ' ')
            return fail(json, "a closing quote");
    }
    *text = (json_text){start, (int)(json->at++ - start)};
    return true;
}

static bool read_bare(parser *json, json_text *text)
{
    const char *start = json->at;
    if (!accept(json, "true") && !accept(json, "false") && !accept(json, "null"))
        json->at += strspn(json->at, "+-.0123456789eE");
    *text = (json_text){start, (int)(json->at - start)};
    return text->length > 0 || fail(json, "a value");
}

/* Keeps a place for a value, which is filled in once its end is known. */
static bool reserve_value(parser *json)
{
    json_file *file = json->file;
    if (file->count == MAX_VALUES)
        return fail(json, "at most a million values up to it");
    if (file->count == json->capacity) {
        json->capacity = 2 * json->capacity + 64;
        json_value *values = realloc(file->values, (size_t)json->capacity * sizeof *values);
        if (!values)
            return fail(json, "more memory than there is");
        file->values = values;
    }
    file->count++;
    return true;
}

// NOLINTBEGIN(misc-no-recursion): MAX_DEPTH bounds it
static bool read_value(parser *json, json_text key, int depth);

static bool read_items(parser *json, json_kind kind, int depth)
{
    const char *close = kind == JSON_OBJECT ? "}" : "]";
    if (depth == MAX_DEPTH)
        return fail(json, "at most 64 levels of nesting");
    if (accept(json, close))
        return true;
    do {
        json_text key = {"", 0};
        if (kind == JSON_OBJECT && !read_string(json, &key))
            return false;
        if (kind == JSON_OBJECT && !accept(json, ":"))
            return fail(json, "a colon");
        if (!read_value(json, key, depth + 1))
            return false;
    } while (accept(json, ","));
    return accept(json, close) || fail(json, "a comma or a closing bracket");
}

static bool read_value(parser *json, json_text key, int depth)
{
    skip_space(json);
    int index = json->file->count;
    if (!reserve_value(json))
        return false;
    json_value value = {.kind = JSON_BARE, .line = json->line, .key = key, .text = {json->at, 1}};
    bool valid = false;
    if (*json->at == '{' || *json->at == '[') {
        value.kind = *json->at++ == '{' ? JSON_OBJECT : JSON_ARRAY;
        valid = read_items(json, value.kind, depth);
    } else if (*json->at == '"') {
        value.kind = JSON_STRING;
        valid = read_string(json, &value.text);
    } else {
        valid = read_bare(json, &value.text);
    }
    value.span = json->file->count - index;
    json->file->values[index] = value;
    return valid;
}
// NOLINTEND(misc-no-recursion)

static json_outcome parse(json_file *file, size_t size)
{
    parser json = {.at = file->text, .line = 1, .file = file};
    const char *end = file->text + size;
    accept(&json, "\xEF\xBB\xBF");
    skip_space(&json);
    if (json.at == end)
        return JSON_READ;
    if (read_value(&json, (json_text){"", 0}, 0)) {
        skip_space(&json);
        if (json.at == end)
            return JSON_READ;
        fail(&json, "the end of the file");
    }
    snprintf(file->complaint, sizeof file->complaint, "is not JSON in UTF-8: line %d needs %s",
             json.line, json.expected);
    return JSON_MALFORMED;
}

static json_outcome unreadable(json_file *file, const char *reason)
{
    snprintf(file->complaint, sizeof file->complaint, "cannot be read: %s", reason);
    return JSON_UNREADABLE;
}

json_outcome json_read(const char *path, json_file *file)
{
    *file = (json_file){0};
    struct stat status;
    if (stat(path, &status) != 0)
        return unreadable(file, strerror(errno));
    if (!S_ISREG(status.st_mode) || status.st_size > MAX_FILE_BYTES)
        return unreadable(file, "it must be a regular file of at most 10 MiB");
    file->text = calloc(1, (size_t)status.st_size + 1);
    FILE *stream = file->text ? fopen(path, "re") : NULL;
    if (!stream)
        return unreadable(file, strerror(errno));
    size_t size = fread(file->text, 1, (size_t)status.st_size, stream);
    fclose(stream);
    return parse(file, size);
}

void json_free(json_file *file)
{
    free(file->text);
    free(file->values);
}

const json_value *json_next(const json_value *container, const json_value *previous)
{
    const json_value *next = previous ? previous + previous->span : container + 1;
    return next < container + container->span ? next : NULL;
}

json_text json_trimmed(json_text text)
{
    while (text.length > 0 && text.at[text.length - 1] == ' ')
        text.length--;
    while (text.length > 0 && text.at[0] == ' ')
        text = (json_text){text.at + 1, text.length - 1};
    return text;
}

bool json_is(json_text text, const char *word)
{
    text = json_trimmed(text);
    size_t length = (size_t)text.length;
    return length == strlen(word) && strncasecmp(text.at, word, length) == 0;
}

int32_t json_whole_number(const json_value *value)
{
    json_text digits = json_trimmed(value->text);
    int64_t number = 0;
    for (int i = 0; i < digits.length; i++) {
        number = 10 * number + (digits.at[i] - '0');
        if (digits.at[i] < '0' || digits.at[i] > '9' || number > INT32_MAX)
            return -1;
    }
    return digits.length > 0 ? (int32_t)number : -1;
}
