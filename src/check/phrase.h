/* The pieces that messages about memory are made of. */
#ifndef ACLSHIM_CHECK_PHRASE_H
#define ACLSHIM_CHECK_PHRASE_H

#include "check/access.h"

/* Returned by value, so that `name_phrase(...).text` can be an argument. Long text is cut. */
typedef struct phrase {
    char text[256];
} phrase;

phrase format_phrase(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* "[8, 64]" */
phrase list_phrase(const int64_t *values, int32_t count);

/* "self", or "tensors[2]" */
phrase name_phrase(const char *name, int32_t member);

/* "self (shape [8, 64], strides [64, 1], offset 0, 4-byte elements)", or "dst (64 bytes)" */
phrase view_phrase(const operand *view);

/* "a device allocation of 32 bytes" */
phrase block_phrase(const allocation *block);

/* "bytes 0 to 15 of a device allocation of 32 bytes", from `begin` up to but not including `end` */
phrase bytes_phrase(const allocation *block, uintptr_t begin, uintptr_t end);

/* "stream 3", or "the host" */
phrase stream_phrase(const actor *who);

/* "aclnnAdd on stream 3" */
phrase actor_phrase(const actor *who);

/* Add a line to a finding's history, if there is room and the call is known. */
void add_step(finding *found, const char *what, api_call call);
void add_creation(finding *found, const allocation *block);
void add_release(finding *found, const allocation *block);

#endif
