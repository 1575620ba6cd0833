#include "check/phrase.h"

#include <inttypes.h>
#include <stdio.h>

static const struct {
    const char *noun;
    const char *created;
    const char *released;
} block_words[] = {
    [ALLOCATION_DEVICE] = {"device allocation", "allocated", "freed"},
    [ALLOCATION_MAPPING] = {"mapping", "mapped", "unmapped"},
    [ALLOCATION_PINNED] = {"pinned buffer", "allocated", "freed"},
    [ALLOCATION_REGISTERED] = {"registered buffer", "registered", "unregistered"},
};

phrase format_phrase(const char *format, ...)
{
    phrase result;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

phrase list_phrase(const int64_t *values, int32_t count)
{
    phrase items = {""};
    for (int32_t i = 0; i < count; i++) {
        items = format_phrase("%s%s%" PRId64, items.text, i == 0 ? "" : ", ", values[i]);
    }
    return format_phrase("[%s]", items.text);
}

phrase name_phrase(const char *name, int32_t member)
{
    return member < 0 ? format_phrase("%s", name) : format_phrase("%s[%d]", name, member);
}

phrase view_phrase(const operand *view)
{
    const phrase name = name_phrase(view->name, view->member);
    if ((view->use & USE_OPAQUE) != 0) {
        return name;
    }
    if (view->rank == 1 && view->element_bits == 8 && view->strides[0] == 1 && view->offset == 0) {
        return format_phrase("%s (%" PRId64 " bytes)", name.text, view->shape[0]);
    }
    const bool in_bytes = view->element_bits % 8 == 0;
    return format_phrase("%s (shape %s, strides %s, offset %" PRId64 ", %d-%s elements)", name.text,
                         list_phrase(view->shape, view->rank).text,
                         list_phrase(view->strides, view->rank).text, view->offset,
                         in_bytes ? view->element_bits / 8 : view->element_bits,
                         in_bytes ? "byte" : "bit");
}

phrase block_phrase(const allocation *block)
{
    return format_phrase("a %s of %zu bytes", block_words[block->kind].noun, block->size);
}

phrase bytes_phrase(const allocation *block, uintptr_t begin, uintptr_t end)
{
    return format_phrase("bytes %" PRId64 " to %" PRId64 " of %s",
                         (int64_t)(begin - block_begin(block)),
                         (int64_t)(end - 1 - block_begin(block)), block_phrase(block).text);
}

phrase stream_phrase(const actor *who)
{
    switch (who->kind) {
    case ACTOR_HOST:
        return format_phrase("the host");
    case ACTOR_DEFAULT_STREAM:
        return format_phrase("the default stream of device %d", who->device);
    case ACTOR_GRAPH_LANE:
        return format_phrase("a side stream of a graph");
    default:
        return format_phrase("stream %d", who->stream);
    }
}

phrase actor_phrase(const actor *who)
{
    if (who->label != NULL) {
        return format_phrase("%s (%s) on %s", who->call.function, who->label,
                             stream_phrase(who).text);
    }
    return format_phrase("%s on %s", who->call.function, stream_phrase(who).text);
}

void add_step(finding *found, const char *what, api_call call)
{
    for (int i = 0; i < FINDING_STEPS && call.function != NULL; i++) {
        if (found->history[i].what == NULL) {
            found->history[i] = (finding_step){what, call};
            return;
        }
    }
}

void add_creation(finding *found, const allocation *block)
{
    add_step(found, block_words[block->kind].created, block->created);
}

void add_release(finding *found, const allocation *block)
{
    add_step(found, block_words[block->kind].released, block->released);
}
