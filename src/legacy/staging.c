#include "legacy/staging.h"

#include <acl/acl_base.h>

#include "ops/formats/blocking.h"
#include "ops/operator.h"

/* A tensor argument, or a member of a list. */
typedef struct place {
    const view **slot;
    const view *original;
    const view *plain;
    bool widens;
} place;

static bool is_blocked(const view *v)
{
    return v->format != FORMAT_ND;
}

/* The shape that a blocked format gives to a tensor of another rank than its own. */
static const view *with_rank_of_format(plan *p, const view *plain, int32_t format)
{
    if (format == ACL_FORMAT_FRACTAL_NZ) {
        const int64_t rows = size_at(plain, plain->rank < 2 ? 0 : -2);
        const int64_t columns = plain->rank < 2 ? 1 : size_at(plain, -1);
        return view_try_reshape(p, plain, 3,
                                (int64_t[]){element_count(plain) / rows / columns, rows, columns});
    }
    if (plain->rank >= 4)
        return plain;
    return view_try_reshape(
        p, plain, 4, (int64_t[]){1, size_at(plain, 0), size_at(plain, 1), size_at(plain, 2)});
}

static bool want_layout(plan *p, const view *blocked, const view *plain, blocking *found)
{
    if (refused(p) || element_count(plain) == 0)
        return false;
    const bound_tensor *bound = blocked->source;
    const format_pair *pair = find_format_pair(ACL_FORMAT_NCHW, blocked->format);
    pair = pair ? pair : find_format_pair(ACL_FORMAT_NCDHW, blocked->format);
    const int64_t width =
        bound->storage_rank >= 4 ? bound->storage_shape[bound->storage_rank - 1] : 0;
    const bool is_known = pair && width >= 2 && width <= 64 && dtype_bits(plain->dtype) >= 8 &&
                          dtype_bits(plain->dtype) <= 64;
    if (is_known &&
        find_blocking(p, pair, with_rank_of_format(p, plain, blocked->format), width, found) &&
        found->elements == bound->reach)
        return true;
    plan_refuse(p, "%s of %s cannot be stored as %s in %s", describe(p, blocked),
                dtype_name(plain->dtype), shape_text(p, bound->storage_rank, bound->storage_shape),
                format_name(p, blocked->format));
    return false;
}

static const view *stand_in(plan *p, const view *v, dtype type)
{
    view *made = view_edit(p, temporary_like(p, type, v));
    if (!made)
        return v;
    made->name = v->name;
    return made;
}

static unsigned use_of(const view *v)
{
    return v->source ? v->source->use : USE_READ;
}

/* A row that shrinks its output finds the description through the source. The storage stays that
 * of the largest shape, which torch-npu unpacks before it resizes. */
static const view *with_source_of(plan *p, const view *stand, const view *v)
{
    view *made = view_edit(p, stand);
    bound_tensor *source = plan_allocate(p, 1, sizeof *source);
    if (!made || !source)
        return stand;
    *source = *v->source;
    made->source = source;
    return made;
}

static void stage(plan *p, place *at, dtype wide)
{
    const view *v = at->original;
    const bool is_read = use_of(v) & (USE_READ | USE_SPARSE);
    blocking found;
    if (is_blocked(v)) {
        at->plain = stand_in(p, v, v->dtype);
        if (want_layout(p, v, at->plain, &found) && is_read && use_of(v) && computing(p))
            blocked_unpack(at->plain->data, v->data, &found.layout);
        if (use_of(v) == (USE_WRITE | USE_SPARSE))
            at->plain = with_source_of(p, at->plain, v);
    }
    *at->slot = at->plain;
    if (!at->widens || v->dtype == wide || wide == DT_UNDEFINED || is_open(p, v))
        return;
    *at->slot = stand_in(p, v, wide);
    if (is_read)
        op_copy(p, at->plain, *at->slot);
}

static void store(plan *p, const place *at)
{
    blocking found;
    if (!computing(p) || !(use_of(at->original) & USE_WRITE))
        return;
    op_copy(p, *at->slot, at->plain);
    if (is_blocked(at->original) && want_layout(p, at->original, at->plain, &found))
        blocked_pack(at->original->data, at->plain->data, &found.layout);
}

/* How many views an argument holds. */
static int64_t views_in(const parameter *rule, const argument *given)
{
    if (rule->kind == ARGUMENT_TENSOR_LIST)
        return given->list ? given->list->count : 0;
    return rule->kind == ARGUMENT_TENSOR && given->tensor;
}

static bool widens(const legacy_parameter *rule, const view *v)
{
    return !(rule->traits & LEGACY_OWN_DTYPE) && !v->is_scalar && dtype_in(v->dtype, FLOATS);
}

/* Gives the argument a list of its own, and returns where its views stand. */
static const view **own_slots(plan *p, const parameter *rule, argument *own)
{
    if (rule->kind != ARGUMENT_TENSOR_LIST)
        return &own->tensor;
    view_list *list = plan_allocate(p, 1, sizeof *list);
    const view **items = plan_allocate(p, own->list->count, sizeof(const view *));
    if (!list || !items)
        return NULL;
    for (int64_t member = 0; member < own->list->count; member++)
        items[member] = own->list->items[member];
    *list = (view_list){own->list->name, own->list->count, items};
    own->list = list;
    return items;
}

static void call_on_stand_ins(plan *p, const legacy_type *type, const argument *arguments,
                              int64_t views, dtype wide)
{
    argument *own = plan_allocate(p, type->info.parameter_count, sizeof *own);
    place *const places = plan_allocate(p, views, sizeof *places);
    place *end = places;
    for (int position = 0; own && end && position < type->info.parameter_count; position++) {
        const parameter *rule = &type->info.parameters[position];
        own[position] = arguments[position];
        const int64_t count = views_in(rule, &own[position]);
        const view **slots = count > 0 ? own_slots(p, rule, &own[position]) : NULL;
        for (int64_t member = 0; slots && member < count; member++) {
            const view *v = slots[member];
            *end = (place){&slots[member], v, v, widens(&type->parameters[position], v)};
            stage(p, end++, wide);
        }
    }
    if (refused(p))
        return;
    type->row(p, own);
    for (const place *at = places; at < end; at++)
        store(p, at);
}

void call_staged(plan *p, const legacy_type *type, const argument *arguments)
{
    int64_t views = 0;
    bool has_blocked = false;
    dtype_set floats = 0;
    for (int position = 0; position < type->info.parameter_count; position++) {
        const parameter *rule = &type->info.parameters[position];
        const argument *given = &arguments[position];
        const int64_t count = views_in(rule, given);
        for (int64_t member = 0; member < count; member++) {
            const view *v =
                rule->kind == ARGUMENT_TENSOR ? given->tensor : given->list->items[member];
            has_blocked |= is_blocked(v);
            floats |= widens(&type->parameters[position], v) ? ONLY(v->dtype) : 0;
        }
        views += count;
    }
    const bool is_mixed = floats & (floats - 1);
    const dtype wide = dtype_in(DT_F64, floats) ? DT_F64 : DT_F32;
    if (has_blocked || is_mixed)
        call_on_stand_ins(p, type, arguments, views, is_mixed ? wide : DT_UNDEFINED);
    else
        type->row(p, arguments);
}
