/* The options of the operator compiler. Nothing is compiled, so they are only kept. */
#include <acl/acl_op_compiler.h>
#include <string.h>

#include "runtime/entry.h"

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
