/* The CANN release that aclshim stands in for, and what that release can do. */
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "runtime/entry.h"

typedef struct version {
    int major;
    int minor;
    int patch;
} version;

static const version toolkit_version = {9, 1, 0};
static const version driver_version = {25, 5, 0};

static const aclCannAttr cann_attributes[] = {
    ACL_CANN_ATTR_INF_NAN,
    ACL_CANN_ATTR_BF16,
    ACL_CANN_ATTR_JIT_COMPILE,
};

static const version *require_package(const api_call *call, const char *name)
{
    /* Beginnings of names: there are ops_math, ops-nn, opp_kernel and so on. */
    static const char *const families[] = {
        "cann",   "runtime", "compiler", "toolkit", "hccl",    "hcomm", "hixl", "opp",   "ops",
        "opbase", "ge",      "metadef",  "asc",     "bisheng", "aoe",   "dvpp", "pyacl", "oam",
    };
    if (missing(call, name, "pkgName"))
        return NULL;
    if (strcasecmp(name, "driver") == 0 || strcasecmp(name, "firmware") == 0)
        return &driver_version;
    size_t length = strcspn(name, "-_");
    for (size_t i = 0; i < sizeof families / sizeof *families; i++) {
        if (strlen(families[i]) == length && strncasecmp(name, families[i], length) == 0)
            return &toolkit_version;
    }
    refuse(call, ACL_ERROR_INVALID_FILE, "pkgName is \"%s\", which is no installed package", name);
    return NULL;
}

static void print_version(char *text, const version *number)
{
    snprintf(text, ACL_PKG_VERSION_MAX_SIZE, "%d.%d.%d", number->major, number->minor,
             number->patch);
}

aclError aclsysGetVersionStr(char *pkgName, char *versionStr)
{
    const api_call call = THIS_CALL;
    const version *found =
        missing(&call, versionStr, "versionStr") ? NULL : require_package(&call, pkgName);
    if (!found)
        return refusal();
    print_version(versionStr, found);
    return ACL_SUCCESS;
}

aclError aclsysGetVersionNum(char *pkgName, int32_t *versionNum)
{
    const api_call call = THIS_CALL;
    const version *found =
        missing(&call, versionNum, "versionNum") ? NULL : require_package(&call, pkgName);
    if (!found)
        return refusal();
    *versionNum = found->major * 10000000 + found->minor * 100000 + found->patch * 1000;
    return ACL_SUCCESS;
}

aclError aclsysGetCANNVersion(aclCANNPackageName name, aclCANNPackageVersion *answer)
{
    const api_call call = THIS_CALL;
    if (missing(&call, answer, "version"))
        return refusal();
    if ((unsigned)name > ACL_PKG_NAME_DRIVER)
        return refuse(&call, ACL_ERROR_INVALID_PARAM, "name is %d, which is no aclCANNPackageName",
                      name);
    const version *found = name == ACL_PKG_NAME_DRIVER ? &driver_version : &toolkit_version;
    memset(answer, 0, sizeof *answer);
    print_version(answer->version, found);
    snprintf(answer->majorVersion, sizeof answer->majorVersion, "%d", found->major);
    snprintf(answer->minorVersion, sizeof answer->minorVersion, "%d", found->minor);
    snprintf(answer->releaseVersion, sizeof answer->releaseVersion, "%d", found->patch);
    return ACL_SUCCESS;
}

aclError aclrtGetVersion(int32_t *majorVersion, int32_t *minorVersion, int32_t *patchVersion)
{
    const api_call call = THIS_CALL;
    if (missing(&call, majorVersion, "majorVersion") ||
        missing(&call, minorVersion, "minorVersion") ||
        missing(&call, patchVersion, "patchVersion"))
        return refusal();
    *majorVersion = ACL_MAJOR_VERSION;
    *minorVersion = ACL_MINOR_VERSION;
    *patchVersion = ACL_PATCH_VERSION;
    return ACL_SUCCESS;
}

aclError aclGetCannAttributeList(const aclCannAttr **cannAttrList, size_t *num)
{
    const api_call call = THIS_CALL;
    if (missing(&call, cannAttrList, "cannAttrList") || missing(&call, num, "num"))
        return refusal();
    *cannAttrList = cann_attributes;
    *num = sizeof cann_attributes / sizeof *cann_attributes;
    return ACL_SUCCESS;
}

aclError aclGetCannAttribute(aclCannAttr cannAttr, int32_t *value)
{
    const api_call call = THIS_CALL;
    if (missing(&call, value, "value"))
        return refusal();
    if ((unsigned)cannAttr > ACL_CANN_ATTR_JIT_COMPILE)
        return refuse(&call, ACL_ERROR_INVALID_PARAM, "cannAttr is %d, which is no aclCannAttr",
                      cannAttr);
    *value = 1;
    return ACL_SUCCESS;
}
