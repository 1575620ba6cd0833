/* JSON, for the files that the ABI names: aclInit's and rank tables. A few keys of each matter,
 * which is too little to be worth a library that every client would have to load. */
#ifndef ACLSHIM_BASE_JSON_H
#define ACLSHIM_BASE_JSON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum json_kind {
    JSON_OBJECT,
    JSON_ARRAY,
    JSON_STRING,
    JSON_BARE, /* a number, true, false or null */
} json_kind;

/* A piece of the file, with no terminator. A string's has its escapes, but not its quotes. */
typedef struct json_text {
    const char *at;
    int length;
} json_text;

/* Values lie in one array, in the file's order, so a container is followed by all that it holds. */
typedef struct json_value {
    json_kind kind;
    int line;
    int span;      /* 1, and the values within */
    json_text key; /* empty unless it is an object's member */
    json_text text;
} json_value;

typedef struct json_file {
    char *text;
    json_value *values;
    int count;           /* 0 for a blank file */
    char complaint[128]; /* after a failure: what to say after the file's name */
} json_file;

typedef enum json_outcome {
    JSON_READ,
    JSON_UNREADABLE,
    JSON_MALFORMED,
} json_outcome;

/* Takes a regular file of at most 10 MiB, 64 levels and a million values. Whatever the outcome,
 * json_free follows. */
json_outcome json_read(const char *path, json_file *file);
void json_free(json_file *file);

/* The container's item after `previous`, or its first if that is NULL; NULL at the end. */
const json_value *json_next(const json_value *container, const json_value *previous);

/* Whether the text is this word, in any letter case, with any spaces around it. */
bool json_is(json_text text, const char *word);

/* From 0 to INT32_MAX, or else -1. The vendor writes numbers as strings; a bare one is as clear. */
int32_t json_whole_number(const json_value *value);

json_text json_trimmed(json_text text);

#endif
