#include "ops/formats/labels.h"

#include "ops/formats/blocking.h"
#include "tensor/executor.h"

static bool is_checked(const plan *p, const view *v)
{
    return !p->running && !p->is_inferring && !refused(p) && is_given(v);
}

static bool has_label_in(const view *v, label_set labels)
{
    return !is_blocked_format(v->format) && labels & LABEL(v->format);
}

void want_label(plan *p, const view *v, int rank, label_set accepted, const char *names)
{
    if (is_checked(p, v) && v->rank == rank && !has_label_in(v, accepted)) {
        plan_refuse(p, "%s has the format %s, but must have %s", describe(p, v),
                    format_name(p, v->format), names);
    }
}

void want_no_label(plan *p, const view *v, label_set unwanted)
{
    if (is_checked(p, v) && has_label_in(v, unwanted)) {
        plan_refuse(p, "%s has the format %s, but must have its channels first", describe(p, v),
                    format_name(p, v->format));
    }
}

void want_same_label(plan *p, const view *v, const view *model)
{
    if (is_checked(p, v) && is_given(model) && v->format != model->format) {
        plan_refuse(p, "%s has the format %s, but %s has %s", describe(p, v),
                    format_name(p, v->format), describe(p, model), format_name(p, model->format));
    }
}

bool has_channels_last(const view *v)
{
    return (v->format == ACL_FORMAT_NHWC && v->rank == 4) ||
           (v->format == ACL_FORMAT_NDHWC && v->rank == 5);
}

const view *if_touched(const view *v)
{
    return v && v->source->use ? v : NULL;
}
