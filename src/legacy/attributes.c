#include "legacy/attributes.h"

#include <acl/acl_op.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/dtype.h"
#include "runtime/entry.h"

aclopAttr *aclopCreateAttr(void)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    return publish_object(&call, HANDLE_OP_ATTRIBUTES, new_object(&call, sizeof(attribute_set)));
}

void aclopDestroyAttr(const aclopAttr *attr)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    attribute_set *set = attr ? retire_object(&call, attr, HANDLE_OP_ATTRIBUTES, "attr") : NULL;
    for (attribute *each = set ? set->first : NULL, *next; each; each = next) {
        next = each->next;
        free(each);
    }
    free(set);
}

const attribute *attribute_named(const attribute_set *set, const char *name)
{
    const attribute *each = set ? set->first : NULL;
    while (each && strcmp(each->name, name) != 0)
        each = each->next;
    return each;
}

static void forget(attribute_set *set, const char *name)
{
    attribute **place = &set->first;
    while (*place && strcmp((*place)->name, name) != 0)
        place = &(*place)->next;
    attribute *old = *place;
    if (old)
        *place = old->next;
    free(old);
}

static bool require_values(const api_call *call, int count, const void *values)
{
    if (count >= 0)
        return count == 0 || !missing(call, values, "the value");
    refuse(call, ACL_ERROR_INVALID_PARAM, "the number of values is %d", count);
    return false;
}

/* With room for `count` numbers, in place of any namesake. NULL after refusing. */
static attribute *add(const api_call *call, aclopAttr *handle, const char *name, size_t count,
                      const char *text)
{
    attribute_set *set =
        handle_require(call, handle, HANDLE_OP_ATTRIBUTES, "attr", ACL_ERROR_INVALID_PARAM);
    if (!set || missing(call, name, "attrName"))
        return NULL;
    const size_t head = sizeof(attribute) + count * (sizeof(int64_t) + sizeof(float));
    const size_t name_bytes = strlen(name) + 1;
    const size_t text_bytes = text ? strlen(text) + 1 : 0;
    attribute *made = new_object(call, head + name_bytes + text_bytes);
    if (!made)
        return NULL;
    made->reals = (float *)(made->integers + count);
    made->name = memcpy((char *)made + head, name, name_bytes);
    made->text = text ? memcpy((char *)made + head + name_bytes, text, text_bytes) : NULL;
    forget(set, name);
    made->next = set->first;
    set->first = made;
    return made;
}

static void append(attribute *to, dtype type, int count, const void *values)
{
    to->has_numbers = true;
    if (count == 0)
        return;
    convert_dense(to->integers + to->count, DT_I64, values, type, count);
    convert_dense(to->reals + to->count, DT_F32, values, type, count);
    for (int i = 0; i < count; i++, to->count++)
        to->has_fractions |= (float)to->integers[to->count] != to->reals[to->count];
}

static aclError set_numbers(api_call call, aclopAttr *handle, const char *name, dtype type,
                            int count, const void *values)
{
    LOCK_SCOPE;
    attribute *made =
        require_values(&call, count, values) ? add(&call, handle, name, (size_t)count, NULL) : NULL;
    if (!made)
        return refusal();
    append(made, type, count, values);
    return ACL_SUCCESS;
}

aclError aclopSetAttrBool(aclopAttr *attr, const char *attrName, uint8_t attrValue)
{
    return set_numbers(THIS_CALL, attr, attrName, DT_U8, 1, &attrValue);
}

aclError aclopSetAttrInt(aclopAttr *attr, const char *attrName, int64_t attrValue)
{
    return set_numbers(THIS_CALL, attr, attrName, DT_I64, 1, &attrValue);
}

aclError aclopSetAttrFloat(aclopAttr *attr, const char *attrName, float attrValue)
{
    return set_numbers(THIS_CALL, attr, attrName, DT_F32, 1, &attrValue);
}

aclError aclopSetAttrDataType(aclopAttr *attr, const char *attrName, aclDataType attrValue)
{
    return set_numbers(THIS_CALL, attr, attrName, DT_I32, 1, &attrValue);
}

aclError aclopSetAttrListBool(aclopAttr *attr, const char *attrName, int numValues,
                              const uint8_t *values)
{
    return set_numbers(THIS_CALL, attr, attrName, DT_U8, numValues, values);
}

aclError aclopSetAttrListInt(aclopAttr *attr, const char *attrName, int numValues,
                             const int64_t *values)
{
    return set_numbers(THIS_CALL, attr, attrName, DT_I64, numValues, values);
}

aclError aclopSetAttrListFloat(aclopAttr *attr, const char *attrName, int numValues,
                               const float *values)
{
    return set_numbers(THIS_CALL, attr, attrName, DT_F32, numValues, values);
}

aclError aclopSetAttrListDataType(aclopAttr *attr, const char *attrName, int numValues,
                                  const aclDataType values[])
{
    return set_numbers(THIS_CALL, attr, attrName, DT_I32, numValues, values);
}

/* The lists are kept end to end. */
aclError aclopSetAttrListListInt(aclopAttr *attr, const char *attrName, int numLists,
                                 const int *numValues, const int64_t *const values[])
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (!require_values(&call, numLists, numValues ? (const void *)values : NULL))
        return refusal();
    size_t count = 0;
    for (int list = 0; list < numLists; list++) {
        if (!require_values(&call, numValues[list], values[list]))
            return refusal();
        count += (size_t)numValues[list];
    }
    attribute *made = add(&call, attr, attrName, count, NULL);
    if (!made)
        return refusal();
    made->has_numbers = true;
    for (int list = 0; list < numLists; list++)
        append(made, DT_I64, numValues[list], values[list]);
    return ACL_SUCCESS;
}

aclError aclopSetAttrString(aclopAttr *attr, const char *attrName, const char *attrValue)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (!require_values(&call, 1, attrValue) || !add(&call, attr, attrName, 0, attrValue))
        return refusal();
    return ACL_SUCCESS;
}

/* No type takes a list of strings, so only its name is kept. */
aclError aclopSetAttrListString(aclopAttr *attr, const char *attrName, int numValues,
                                const char **values)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (!require_values(&call, numValues, (const void *)values) ||
        !add(&call, attr, attrName, 0, NULL))
        return refusal();
    return ACL_SUCCESS;
}
