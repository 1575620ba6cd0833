#include "check/shadow.h"

#include <stdlib.h>

#include "base/heap.h"

void shadow_create(allocation *block)
{
    shadow *state = heap_zeroed(sizeof *state);
    if (state != NULL) {
        state->references = 1;
    }
    block->check = state;
}

void shadow_end(allocation *block)
{
    shadow *state = shadow_of(block);
    if (state == NULL) {
        return;
    }
    for (uint32_t i = 0; i < state->log_count; i++) {
        access_log_release(&state->logs[i]);
    }
    free(state->logs);
    state->logs = NULL;
    state->log_count = 0;
    holes_release(&state->unwritten);
    block->check = NULL;
    if (state->references > 1) {
        state->freed = heap_zeroed(sizeof *block);
    }
    if (state->freed != NULL) {
        *state->freed = *block;
    }
    shadow_release(state);
}

void shadow_release(shadow *state)
{
    if (--state->references == 0) {
        free(state->freed);
        free(state);
    }
}
