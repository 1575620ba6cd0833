#include "tensor/limits.h"

#include <math.h>

#include "tensor/want.h"

/* A long double holds every int64. */
static bool allows(const limit *rule, long double value)
{
    for (int i = 0; i < rule->range_count; i++) {
        if (value >= rule->ranges[i].lowest && value <= rule->ranges[i].highest)
            return true;
    }
    return rule->multiple && fmodl(value, rule->multiple) == 0;
}

static void refuse_beyond(plan *p, const limit *rule, const char *finding)
{
    plan_refuse_as(p, rule->status ? rule->status : p->refusal_status, "%s must be %s", finding,
                   rule->demand);
}

static void check_number(plan *p, const limit *rule, const char *name, long double value)
{
    if (!allows(rule, value))
        refuse_beyond(
            p, rule,
            plan_text(p, "%s is %.*Lg, but", name, value == truncl(value) ? 19 : 7, value));
}

static void check_tensor(plan *p, const limit *rule, const parameter *of, const view *v)
{
    if (!v || is_open(p, v) || (of->flags & PARAMETER_OPTIONAL && !is_given(v)))
        return;
    if (rule->subject == LIMIT_RANK && !allows(rule, v->rank)) {
        refuse_beyond(p, rule,
                      plan_text(p, "%s has rank %d, but its rank", describe(p, v), v->rank));
    } else if (rule->subject == LIMIT_ELEMENTS && !allows(rule, element_count(v))) {
        refuse_beyond(p, rule,
                      plan_text(p, "%s has %" PRId64 " elements, but their number", describe(p, v),
                                element_count(v)));
    } else if (rule->subject == LIMIT_SIZE && rule->axis >= -v->rank && rule->axis < v->rank &&
               !allows(rule, size_at(v, rule->axis))) {
        refuse_beyond(p, rule,
                      plan_text(p, "%s has size %" PRId64 " along axis %d, but that size",
                                describe(p, v), size_at(v, rule->axis), rule->axis));
    }
}

static void check_list(plan *p, const limit *rule, const parameter *of, argument list)
{
    /* Each kind of list begins with its name and its count. */
    const int64_t count = list.ints->count;
    if (rule->subject == LIMIT_COUNT) {
        if (!allows(rule, count) && (count > 0 || !(of->flags & PARAMETER_OPTIONAL)))
            refuse_beyond(
                p, rule,
                plan_text(p, "%s has %" PRId64 " items, but their number", of->name, count));
        return;
    }
    for (int64_t i = 0; i < count && !refused(p); i++) {
        if (of->kind == ARGUMENT_TENSOR_LIST) {
            check_tensor(p, rule, of, list.list->items[i]);
            continue;
        }
        long double value = of->kind == ARGUMENT_INT_LIST ? (long double)list.ints->items[i]
                                                          : list.floats->items[i];
        if (!allows(rule, value))
            check_number(p, rule, plan_text(p, "%s[%" PRId64 "]", of->name, i), value);
    }
}

static void check_limit(plan *p, const limit *rule, const parameter *of, argument given)
{
    if (of->kind == ARGUMENT_VALUE) {
        check_number(p, rule, of->name,
                     rule->subject == LIMIT_REAL ? given.floating : (long double)given.integer);
    } else if (!given.pointer) {
        return;
    } else if (of->kind == ARGUMENT_TEXT) {
        if (position_among(given.text, rule->choices) < 0)
            refuse_beyond(p, rule, plan_text(p, "%s is \"%s\", but", of->name, given.text));
    } else if (of->kind == ARGUMENT_SCALAR) {
        check_number(p, rule, of->name, scalar_real(given.tensor));
    } else if (of->kind == ARGUMENT_TENSOR) {
        check_tensor(p, rule, of, given.tensor);
    } else {
        check_list(p, rule, of, given);
    }
}

void check_limits(plan *p, const operator_info *info, const argument *arguments)
{
    const limit *end = info->limits + info->limit_count;
    for (const limit *rule = info->limits; rule < end && !refused(p); rule++)
        check_limit(p, rule, &info->parameters[rule->position], arguments[rule->position]);
}
