/* Legacy operators (aclop*), which are compiled for the device and so cannot run here. Clients set
 * options and attributes before they find that out, so those calls work. */
#include <acl/acl_op_compiler.h>
#include <stdio.h>
#include <string.h>

#include "abi/stub.h"
#include "runtime/stream/late_refusal.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

enum {
    COMPILE_OPTIONS = ACL_OP_DEBUG_OPTION + 1
};

static char *compile_options[COMPILE_OPTIONS];

/* NULL if it has no value. */
static const char *option_text(aclCompileOpt option)
{
    if ((unsigned)option >= COMPILE_OPTIONS)
        return NULL;
    if (!compile_options[option] && option == ACL_OP_JIT_COMPILE)
        return "disable";
    return compile_options[option];
}

aclError aclSetCompileopt(aclCompileOpt opt, const char *value)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if ((unsigned)opt >= COMPILE_OPTIONS)
        return refuse(&call, ACL_ERROR_INVALID_PARAM, "opt is %d, which is no aclCompileOpt", opt);
    if (missing(&call, value, "value") || !replace_text(&call, &compile_options[opt], value))
        return refusal();
    return ACL_SUCCESS;
}

size_t aclGetCompileoptSize(aclCompileOpt opt)
{
    LOCK_SCOPE;
    return option_text(opt) ? strlen(option_text(opt)) + 1 : 0;
}

aclError aclGetCompileopt(aclCompileOpt opt, char *value, size_t length)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (missing(&call, value, "value"))
        return refusal();
    if (!option_text(opt))
        return answer_no(&call, ACL_ERROR_API_NOT_SUPPORT, "option %d has not been set", opt);
    return give_text(&call, value, length, option_text(opt));
}

aclError aclopSetCompileFlag(aclOpCompileFlag flag)
{
    const api_call call = THIS_CALL;
    if ((unsigned)flag > ACL_OP_COMPILE_FUZZ)
        return refuse(&call, ACL_ERROR_INVALID_PARAM, "flag is %d, but must be 0 or 1", flag);
    return ACL_SUCCESS;
}

/* Only a legacy operator could read an attribute back, so none is kept. */
aclopAttr *aclopCreateAttr(void)
{
    const api_call call = THIS_CALL;
    static char no_content;
    LOCK_SCOPE;
    return handle_create(&call, HANDLE_OP_ATTRIBUTES, &no_content);
}

void aclopDestroyAttr(const aclopAttr *attr)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (attr)
        retire_object(&call, attr, HANDLE_OP_ATTRIBUTES, "attr");
}

static aclError check_attribute(api_call call, const aclopAttr *attributes, const char *name,
                                int count, const void *values)
{
    LOCK_SCOPE;
    if (!handle_require(&call, attributes, HANDLE_OP_ATTRIBUTES, "attr", ACL_ERROR_INVALID_PARAM) ||
        missing(&call, name, "attrName") || (count > 0 && missing(&call, values, "the value")))
        return refusal();
    if (count < 0)
        return refuse(&call, ACL_ERROR_INVALID_PARAM, "the number of values is %d", count);
    return ACL_SUCCESS;
}

aclError aclopSetAttrBool(aclopAttr *attr, const char *attrName, uint8_t attrValue)
{
    return check_attribute(THIS_CALL, attr, attrName, 0, NULL);
}

aclError aclopSetAttrInt(aclopAttr *attr, const char *attrName, int64_t attrValue)
{
    return check_attribute(THIS_CALL, attr, attrName, 0, NULL);
}

aclError aclopSetAttrFloat(aclopAttr *attr, const char *attrName, float attrValue)
{
    return check_attribute(THIS_CALL, attr, attrName, 0, NULL);
}

aclError aclopSetAttrDataType(aclopAttr *attr, const char *attrName, aclDataType attrValue)
{
    return check_attribute(THIS_CALL, attr, attrName, 0, NULL);
}

aclError aclopSetAttrString(aclopAttr *attr, const char *attrName, const char *attrValue)
{
    return check_attribute(THIS_CALL, attr, attrName, 1, attrValue);
}

aclError aclopSetAttrListBool(aclopAttr *attr, const char *attrName, int numValues,
                              const uint8_t *values)
{
    return check_attribute(THIS_CALL, attr, attrName, numValues, values);
}

aclError aclopSetAttrListInt(aclopAttr *attr, const char *attrName, int numValues,
                             const int64_t *values)
{
    return check_attribute(THIS_CALL, attr, attrName, numValues, values);
}

aclError aclopSetAttrListFloat(aclopAttr *attr, const char *attrName, int numValues,
                               const float *values)
{
    return check_attribute(THIS_CALL, attr, attrName, numValues, values);
}

aclError aclopSetAttrListDataType(aclopAttr *attr, const char *attrName, int numValues,
                                  const aclDataType values[])
{
    return check_attribute(THIS_CALL, attr, attrName, numValues, values);
}

aclError aclopSetAttrListString(aclopAttr *attr, const char *attrName, int numValues,
                                const char **values)
{
    return check_attribute(THIS_CALL, attr, attrName, numValues, values);
}

aclError aclopSetAttrListListInt(aclopAttr *attr, const char *attrName, int numLists,
                                 const int *numValues, const int64_t *const values[])
{
    return check_attribute(THIS_CALL, attr, attrName, numLists, numValues ? values : NULL);
}

#define NO_SUCH_OPERATOR "the legacy operator %.100s is not implemented in aclshim"

static aclError refuse_legacy(api_call call, const char *type)
{
    return refuse(&call, ACL_ERROR_FEATURE_UNSUPPORTED, NO_SUCH_OPERATOR, type ? type : "(null)");
}

NOT_IMPLEMENTED aclError aclopCompile(const char *opType, int numInputs,
                                      const aclTensorDesc *const inputDesc[], int numOutputs,
                                      const aclTensorDesc *const outputDesc[],
                                      const aclopAttr *attr, aclopEngineType engineType,
                                      aclopCompileType compileFlag, const char *opPath)
{
    return refuse_legacy(THIS_CALL, opType);
}

NOT_IMPLEMENTED aclError aclopCompileAndExecute(
    const char *opType, int numInputs, const aclTensorDesc *const inputDesc[],
    const aclDataBuffer *const inputs[], int numOutputs, const aclTensorDesc *const outputDesc[],
    aclDataBuffer *const outputs[], const aclopAttr *attr, aclopEngineType engineType,
    aclopCompileType compileFlag, const char *opPath, aclrtStream stream)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    struct stream *found =
        missing(&call, opType, "opType") ? NULL : require_open_stream(&call, stream);
    if (!found)
        return refusal();
    char sentence[FAULT_TEXT_BYTES];
    snprintf(sentence, sizeof sentence, NO_SUCH_OPERATOR, opType);
    return refuse_late(&call, found, ACL_ERROR_FEATURE_UNSUPPORTED, sentence);
}

NOT_IMPLEMENTED aclError
aclopCompileAndExecuteV2(const char *opType, int numInputs, aclTensorDesc *inputDesc[],
                         aclDataBuffer *inputs[], int numOutputs, aclTensorDesc *outputDesc[],
                         aclDataBuffer *outputs[], aclopAttr *attr, aclopEngineType engineType,
                         aclopCompileType compileFlag, const char *opPath, aclrtStream stream)
{
    return refuse_legacy(THIS_CALL, opType);
}

NOT_IMPLEMENTED aclError aclopExecute(const char *opType, int numInputs,
                                      const aclTensorDesc *const inputDesc[],
                                      const aclDataBuffer *const inputs[], int numOutputs,
                                      const aclTensorDesc *const outputDesc[],
                                      aclDataBuffer *const outputs[], const aclopAttr *attr,
                                      aclrtStream stream)
{
    return refuse_legacy(THIS_CALL, opType);
}

NOT_IMPLEMENTED aclError aclopExecuteV2(const char *opType, int numInputs,
                                        aclTensorDesc *inputDesc[], aclDataBuffer *inputs[],
                                        int numOutputs, aclTensorDesc *outputDesc[],
                                        aclDataBuffer *outputs[], aclopAttr *attr,
                                        aclrtStream stream)
{
    return refuse_legacy(THIS_CALL, opType);
}
