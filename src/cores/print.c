/* printf, assertions, and the three ways to look at a tensor. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cores/buffers.h"
#include "cores/global_memory.h"
#include "cores/pipes.h"
#include "cores/report.h"
#include "cores/scheduler.h"

/* ---- Formats ---- */

typedef struct conversion {
    char text[64]; /* "%", the flags, the width and the precision */
    size_t length;
    uint32_t narrowed; /* the size that h or hh asks for, or 0 */
    char letter;
} conversion;

static const aclshimPrinted *next_value(aclshimMessage *message)
{
    if (message->count == 0)
        return NULL;
    message->count--;
    return message->values++;
}

static conversion read_conversion(aclshimMessage *message)
{
    enum {
        ROOM = 20
    };
    conversion result = {.text = "%", .length = 1};
    const char *at = message->format + 1;
    for (; *at && strchr("-+ #'0123456789.*", *at) && result.length < sizeof result.text - ROOM;
         at++) {
        const aclshimPrinted *star = *at == '*' ? next_value(message) : NULL;
        if (star && (int)star->integer < 0 && at[-1] == '.')
            result.length--;
        else if (star)
            result.length += snprintf(result.text + result.length, ROOM, "%d", (int)star->integer);
        else if (*at != '*')
            result.text[result.length++] = *at;
    }
    for (; *at && strchr("hlLqjzt", *at); at++)
        if (*at == 'h')
            result.narrowed = result.narrowed ? 1 : 2;
    result.letter = *at;
    message->format = *at ? at + 1 : at;
    return result;
}

static const char *finished(conversion *spec, const char *size, char letter)
{
    snprintf(spec->text + spec->length, sizeof spec->text - spec->length, "%s%c", size, letter);
    return spec->text;
}

/* The value's type decides how it is read. The letter only picks the notation. */
static int print_value(FILE *out, conversion spec, const aclshimPrinted *value)
{
    const char letter = spec.letter;
    const bool is_signed = value->kind == ACLSHIM_PRINTED_SIGNED;
    const bool wants_real = strchr("fFeEgGaA", letter);
    if (value->kind == ACLSHIM_PRINTED_REAL)
        return fprintf(out, finished(&spec, "", (char)(wants_real ? letter : 'f')), value->real);
    if (letter == 's' && value->kind == ACLSHIM_PRINTED_TEXT)
        return fprintf(out, finished(&spec, "", 's'),
                       value->pointer ? (const char *)value->pointer : "(null)");
    if (wants_real)
        return fprintf(out, finished(&spec, "", letter),
                       is_signed ? (double)(int64_t)value->integer : (double)value->integer);
    if (letter == 'c')
        return fprintf(out, finished(&spec, "", 'c'), (int)value->integer);
    if (letter == 'p')
        return fprintf(out, finished(&spec, "", 'p'), (void *)(uintptr_t)value->integer);

    const bool has_base = strchr("uoxX", letter);
    const int unused = 64 - 8 * (int)least(spec.narrowed ? spec.narrowed : value->size, 8);
    if (is_signed && !has_base)
        return fprintf(out, finished(&spec, "ll", 'd'),
                       (long long)(value->integer << unused) >> unused);
    return fprintf(out, finished(&spec, "ll", (char)(has_base ? letter : 'u')),
                   (unsigned long long)(value->integer << unused >> unused));
}

static int print_message(FILE *out, aclshimMessage message)
{
    int length = 0;
    while (*message.format) {
        const char *start = message.format;
        const size_t plain = strcspn(start, "%");
        if (plain > 0) {
            length += (int)fwrite(start, 1, plain, out);
            message.format += plain;
            continue;
        }
        const conversion spec = read_conversion(&message);
        const aclshimPrinted *value =
            spec.letter && spec.letter != '%' ? next_value(&message) : NULL;
        if (value)
            length += print_value(out, spec, value);
        else
            length += (int)fwrite(start, 1, spec.letter == '%' ? 1 : message.format - start, out);
    }
    return length;
}

int aclshimCorePrintf(aclshimMessage message)
{
    flockfile(stdout);
    const int length = print_message(stdout, message);
    funlockfile(stdout);
    return length;
}

void aclshimCoreTrap(const char *condition, aclshimMessage message, bool ndebug,
                     const aclshimSite *site)
{
    if (!inside_kernel() && ndebug)
        return;
    char note[512] = "";
    FILE *out = fmemopen(note, sizeof note - 1, "w");
    if (out) {
        fputs(*message.format ? ": " : "", out);
        print_message(out, message);
        fclose(out);
    }
    if (note[0] && note[strlen(note) - 1] == '\n')
        note[strlen(note) - 1] = '\0';

    if (!inside_kernel()) {
        fprintf(stderr, "%s:%d: Assertion `%s' failed%s\n", site->file, site->line,
                condition ? condition : "Trap()", note);
        abort();
    }
    if (condition)
        core_fail(core_at(site), FINDING_KERNEL_TRAP, ACL_ERROR_RT_VECTOR_CORE_EXCEPTION,
                  "assertion `%s` failed%s", condition, note);
    core_fail(core_at(site), FINDING_KERNEL_TRAP, ACL_ERROR_RT_VECTOR_CORE_EXCEPTION,
              "the kernel stopped itself");
}

/* ---- Tensors. Looking at one is no access: it orders nothing and races with nothing. ---- */

static const char *visible_in(core *self, chip_memory memory, const aclshimLocal *tensor,
                              uint64_t bytes)
{
    if (tensor->address + bytes > memory_capacity(memory))
        core_fail(self, FINDING_OUT_OF_BOUNDS, ACL_ERROR_RT_VECTOR_CORE_EXCEPTION,
                  "the tensor covers bytes [%u, %lu), but %s ends at %u", tensor->address,
                  (unsigned long)(tensor->address + bytes), memory_name(memory),
                  memory_capacity(memory));
    chip_prepare(self, memory, tensor->address + bytes);
    return self->memory + chip_offset(memory) + tensor->address;
}

static const char *visible_bytes(core *self, const aclshimLocal *tensor, uint64_t bytes)
{
    return visible_in(self, memory_of(tensor->position), tensor, bytes);
}

static void print_element(const char *bytes, const aclshimOperand *tensor, uint64_t index,
                          const char *real_format)
{
    const char *element = bytes + index * tensor->bits / 8;
    if (tensor->type == DT_I4) {
        printf("%d", ((*element >> index % 2 * 4 & 15) ^ 8) - 8);
    } else if (dtype_in(tensor->type, FLOATS)) {
        double value;
        convert_dense(&value, DT_F64, element, tensor->type, 1);
        printf(real_format, value);
    } else if (dtype_in(tensor->type, INTEGRAL)) {
        int64_t value;
        convert_dense(&value, DT_I64, element, tensor->type, 1);
        printf(tensor->type == DT_U64 ? "%" PRIu64 : "%" PRId64, value);
    } else {
        for (int i = 0; i < tensor->bits / 8; i++)
            printf("%02x", (uint8_t)element[i]);
    }
}

void aclshimCorePrint(const aclshimOperand *tensor, uint32_t count, const aclshimSite *site)
{
    const char *bytes =
        visible_bytes(core_at(site), &tensor->tensor, pieces_of((int64_t)count * tensor->bits, 8));
    const uint32_t per_line = tensor->bits < 8 * BLOCK_BYTES ? 8 * BLOCK_BYTES / tensor->bits : 1;
    for (uint32_t i = 0; i < count; i++) {
        if (i % per_line == 0)
            printf("%04u : ", i);
        print_element(bytes, tensor, i, "%g");
        fputs((i + 1) % per_line == 0 || i + 1 == count ? " \n" : " ", stdout);
    }
}

int32_t aclshimCoreToFile(const aclshimLocal *tensor, const char *path, const aclshimSite *site)
{
    const char *bytes = visible_bytes(core_at(site), tensor, tensor->length);
    FILE *file = fopen(path, "wb");
    const bool written = file && fwrite(bytes, 1, tensor->length, file) == tensor->length;
    if (file && fclose(file) == 0 && written)
        return 0;
    fprintf(stderr, "aclshim: %s: cannot write %s: %m\n", site_text(site).text, path);
    return -1;
}

/* How many of the shape's axes, from the innermost, start anew at this element. */
static uint32_t axes_starting(const uint32_t *shape, uint32_t rank, uint64_t index)
{
    uint32_t axes = 0;
    for (; axes < rank && index % shape[rank - 1 - axes] == 0; axes++)
        index /= shape[rank - 1 - axes];
    return axes;
}

static void dump(const aclshimOperand *tensor, const char *bytes, const char *place,
                 uintptr_t address, uint32_t label, uint32_t count, const uint32_t *shape,
                 uint32_t rank)
{
    static const char opening[] = "[[[[[[[[";
    static const char closing[] = "]]]]]]]]";
    printf("DumpTensor: desc=%u, addr=%" PRIxPTR ", data_type=%s, position=%s, dump_size=%u\n",
           label, address, dtype_name(tensor->type), place, count);

    /* A shape that does not hold exactly these elements is ignored. */
    uint64_t elements = 1;
    for (uint32_t axis = 0; axis < rank && rank < sizeof opening && elements <= count; axis++)
        elements *= shape[axis];
    if (rank == 0 || rank >= sizeof opening || elements != count || count == 0) {
        shape = &count;
        rank = 1;
    }
    printf("%.*s", (int)rank, opening);
    for (uint32_t i = 0; i < count; i++) {
        const int axes = (int)axes_starting(shape, rank, i);
        if (i > 0)
            printf("%.*s%s%.*s", axes, closing, axes ? ",\n" : ", ", axes, opening);
        print_element(bytes, tensor, i, "%.6f");
    }
    printf("%.*s\n", (int)rank, closing);
}

/* Each kind of core passes over the other's memories. */
static void dump_local(core *self, chip_memory memory, const aclshimOperand *tensor, uint32_t label,
                       uint32_t count, const uint32_t *shape, uint32_t rank)
{
    if (self->is_cube != (memory != CHIP_UB))
        return;
    const char *bytes =
        visible_in(self, memory, &tensor->tensor, pieces_of((int64_t)count * tensor->bits, 8));
    dump(tensor, bytes, memory_name(memory), tensor->tensor.address, label, count, shape, rank);
}

void aclshimCoreDump(const aclshimOperand *tensor, const aclshimGlobal *global, uint32_t label,
                     uint32_t count, const uint32_t *shape, uint32_t rank, const aclshimSite *site)
{
    core *self = core_at(site);
    if (!global) {
        dump_local(self, memory_of(tensor->tensor.position), tensor, label, count, shape, rank);
        return;
    }
    const char *bytes =
        gm_admit(self, "the tensor", global, pieces_of((int64_t)count * tensor->bits, 8));
    dump(tensor, bytes, "GM", (uintptr_t)bytes, label, count, shape, rank);
}

void aclshimCoreDumpAt(aclshimOperand element, const void *address, uint32_t label, uint32_t count,
                       const aclshimSite *site)
{
    core *self = core_at(site);
    const uintptr_t flat = (uintptr_t)address - (uintptr_t)self->memory;
    if (flat < CHIP_BYTES) {
        element.tensor.address = flat - chip_offset(memory_at(flat));
        dump_local(self, memory_at(flat), &element, label, count, NULL, 0);
        return;
    }
    const aclshimGlobal global = aclshimCoreGlobal(address);
    aclshimCoreDump(&element, &global, label, count, NULL, 0, site);
}
