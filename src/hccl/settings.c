#include "hccl/settings.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <ifaddrs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/rounding.h"
#include "runtime/entry.h"

#define CONFIG_MAGIC UINT32_C(0xf0f0f0f0)
#define NOT_SET UINT32_MAX

enum {
    VALUE_BYTES = 512,
    CONNECT_GRACE_SECONDS = 20, /* which the vendor adds */
    PATIENCE_SECONDS = 10,
};

typedef struct variable {
    const char *name;
    char value[VALUE_BYTES]; /* without the spaces around it; empty if it is not set */
} variable;

static variable look_up(const char *name)
{
    variable found = {.name = name};
    const char *text = getenv(name);
    snprintf(found.value, sizeof found.value, "%s", text ? text + strspn(text, " \t\r\n") : "");
    for (size_t end = strlen(found.value); end && isspace((unsigned char)found.value[end - 1]);)
        found.value[--end] = '\0';
    return found;
}

/* Refuses, and gives false. */
static bool reject(const api_call *call, const variable *bad, const char *expected)
{
    refuse_as(call, HCCL_E_PARA, "EI0001", "%s is \"%.100s\", but must be %s", bad->name,
              bad->value, expected);
    return false;
}

/* The number in billionths, or -1. strtod would take its decimal point from the locale. */
static int64_t billionths_in(const char *text)
{
    int64_t whole = 0;
    const char *at = text;
    for (; isdigit((unsigned char)*at) && whole <= INT32_MAX; at++)
        whole = 10 * whole + (*at - '0');
    if (at == text || whole > INT32_MAX)
        return -1;
    int64_t number = whole * SECOND;
    int64_t place = SECOND;
    for (at += *at == '.'; isdigit((unsigned char)*at); at++)
        number += (*at - '0') * (place /= 10);
    return *at ? -1 : number;
}

/* These leave the result alone if the variable is not set. */
static bool read_whole(const api_call *call, const char *name, int low, int high, int64_t *result)
{
    variable given = look_up(name);
    if (!given.value[0])
        return true;
    int64_t number = billionths_in(given.value);
    *result = number / SECOND;
    char expected[64];
    snprintf(expected, sizeof expected, "a whole number from %d to %d", low, high);
    return (number % SECOND == 0 && *result >= low && *result <= high) ||
           reject(call, &given, expected);
}

static bool read_seconds(const api_call *call, const char *name, int64_t *nanoseconds)
{
    variable given = look_up(name);
    if (!given.value[0])
        return true;
    *nanoseconds = billionths_in(given.value);
    return *nanoseconds >= 0 || reject(call, &given, "a number of seconds from 0 to 2147483647");
}

static bool read_deterministic(const api_call *call, int32_t *level)
{
    static const char *const levels[] = {"false", "true", "strict"};
    variable given = look_up("HCCL_DETERMINISTIC");
    for (int32_t i = 0; i < 3; i++) {
        if (strcasecmp(given.value, levels[i]) == 0) {
            *level = i;
            return true;
        }
    }
    return !given.value[0] || reject(call, &given, "false, true or strict");
}

/* Every call's arguments are compared here, so the value is only checked. */
static bool check_diagnosis(const api_call *call)
{
    variable given = look_up("HCCL_DFS_CONFIG");
    const char *item = strcasestr(given.value, "inconsistent_check");
    char choice[8] = "";
    if (!item)
        return true;
    sscanf(item, "%*[^:]: %7[^, ]", choice);
    return !strcasecmp(choice, "on") || !strcasecmp(choice, "first") ||
           !strcasecmp(choice, "off") ||
           reject(call, &given, "a list whose inconsistent_check is on, first or off");
}

static bool read_environment(const api_call *call, hccl_settings *chosen)
{
    int64_t connect_seconds = 120;
    int64_t port = 60000;
    int64_t megabytes = 200;
    *chosen = (hccl_settings){.exec_limit = INT64_C(1836) * SECOND};
    bool valid = read_whole(call, "HCCL_CONNECT_TIMEOUT", 120, 7200, &connect_seconds) &&
                 read_seconds(call, "HCCL_EXEC_TIMEOUT", &chosen->exec_limit) &&
                 read_whole(call, "HCCL_IF_BASE_PORT", 1024, 65520, &port) &&
                 read_whole(call, "HCCL_BUFFSIZE", 1, INT32_MAX, &megabytes) &&
                 read_deterministic(call, &chosen->deterministic) && check_diagnosis(call);
    chosen->connect_limit = (connect_seconds + CONNECT_GRACE_SECONDS) * SECOND;
    chosen->base_port = (uint16_t)port;
    chosen->buffer_bytes = (uint64_t)megabytes << 20;
    return valid;
}

/* What HcclCommConfigInit puts in `reserved`. */
typedef struct config_stamp {
    size_t size;
    uint32_t magic;
} config_stamp;

static bool reject_field(const api_call *call, const char *name, uint32_t value,
                         const char *expected)
{
    refuse_as(call, HCCL_E_PARA, "EI0003", "config->%s is %u, but must be %s", name, value,
              expected);
    return false;
}

/* The caller's struct may be of an older version, and so shorter than ours. */
static uint32_t number_at(const HcclCommConfig *config, size_t size, size_t offset)
{
    uint32_t number = NOT_SET;
    if (offset + sizeof number <= size)
        memcpy(&number, (const char *)config + offset, sizeof number);
    return number;
}

static bool read_config(const api_call *call, const HcclCommConfig *config, hccl_settings *chosen)
{
    config_stamp stamp;
    memcpy(&stamp, config, sizeof stamp);
    if (stamp.magic != CONFIG_MAGIC) {
        refuse_as(call, HCCL_E_PARA, "EI0003", "config was not set up by HcclCommConfigInit");
        return false;
    }
    uint32_t megabytes = number_at(config, stamp.size, offsetof(HcclCommConfig, hcclBufferSize));
    if (megabytes == 0)
        return reject_field(call, "hcclBufferSize", megabytes, "1 or more");
    if (megabytes != NOT_SET)
        chosen->buffer_bytes = (uint64_t)megabytes << 20;

    uint32_t level = number_at(config, stamp.size, offsetof(HcclCommConfig, hcclDeterministic));
    if (level != NOT_SET && level > 2)
        return reject_field(call, "hcclDeterministic", level, "0, 1 or 2");
    if (level != NOT_SET)
        chosen->deterministic = (int32_t)level;

    if (offsetof(HcclCommConfig, hcclUdi) <= stamp.size)
        snprintf(chosen->name, sizeof chosen->name, "%.127s", config->hcclCommName);

    /* The vendor passes over a negative limit. */
    uint32_t seconds = number_at(config, stamp.size, offsetof(HcclCommConfig, hcclExecTimeOut));
    if (seconds <= INT32_MAX)
        chosen->exec_limit = (int64_t)seconds * SECOND;
    return true;
}

HcclResult hccl_settings_read(const api_call *call, const HcclCommConfig *config,
                              hccl_settings *chosen)
{
    int64_t own_limit = 0;
    if (!read_environment(call, chosen) || (config && !read_config(call, config, chosen)) ||
        !read_seconds(call, "ACLSHIM_HCCL_TIMEOUT", &own_limit))
        return HCCL_E_PARA;
    if (own_limit)
        chosen->connect_limit = chosen->exec_limit = own_limit;
    chosen->patience = (int64_t)PATIENCE_SECONDS * SECOND;
    if (chosen->exec_limit)
        chosen->patience = least(chosen->patience, chosen->exec_limit / 4);
    return HCCL_SUCCESS;
}

/* The list holds prefixes. A leading ^ excludes them, and then a = makes them whole names. */
static bool is_listed(const char *name, const char *list)
{
    bool excludes = *list == '^';
    list += excludes;
    bool exact = *list == '=';
    for (list += exact; *(list += strspn(list, ", "));) {
        size_t length = strcspn(list, ", ");
        if (strncmp(name, list, length) == 0 && (!exact || !name[length]))
            return !excludes;
        list += length;
    }
    return excludes;
}

/* False for what cannot carry a job: an interface that is down, or a link-local address. */
static bool describe(const struct ifaddrs *entry, hccl_interface *described)
{
    int family = entry->ifa_addr ? entry->ifa_addr->sa_family : AF_UNSPEC;
    if ((family != AF_INET && family != AF_INET6) || !(entry->ifa_flags & IFF_UP))
        return false;
    const struct in6_addr *long_address = &((struct sockaddr_in6 *)entry->ifa_addr)->sin6_addr;
    const void *address = &((struct sockaddr_in *)entry->ifa_addr)->sin_addr;
    if (family == AF_INET6 && IN6_IS_ADDR_LINKLOCAL(long_address))
        return false;
    *described = (hccl_interface){.family = family, .is_loopback = entry->ifa_flags & IFF_LOOPBACK};
    snprintf(described->name, sizeof described->name, "%s", entry->ifa_name);
    return inet_ntop(family, family == AF_INET6 ? long_address : address, described->address,
                     sizeof described->address);
}

/* The vendor's order is by name, with docker's and then loopback last. The wanted family leads. */
static bool comes_before(const hccl_interface *left, const hccl_interface *right, int family)
{
    int places[2];
    for (int i = 0; i < 2; i++) {
        const hccl_interface *one = i ? right : left;
        places[i] = 4 * one->is_loopback + 2 * (one->family != family) +
                    (strncmp(one->name, "docker", strlen("docker")) == 0);
    }
    return places[0] != places[1] ? places[0] < places[1] : strcmp(left->name, right->name) < 0;
}

/* Rewrites an address as inet_ntop spells it, so that two can be compared as text. */
static bool respell_address(char *text, socklen_t capacity)
{
    struct in6_addr bytes;
    int family = strchr(text, ':') ? AF_INET6 : AF_INET;
    return inet_pton(family, text, &bytes) == 1 && inet_ntop(family, &bytes, text, capacity);
}

static bool launcher_spans_machines(void)
{
    int64_t local = billionths_in(look_up("LOCAL_WORLD_SIZE").value);
    return local > 0 && billionths_in(look_up("WORLD_SIZE").value) > local;
}

static bool choose_interface(const api_call *call, const struct ifaddrs *entries,
                             bool spans_machines, hccl_interface *chosen)
{
    variable address = look_up("HCCL_IF_IP");
    variable names = look_up("HCCL_SOCKET_IFNAME");
    variable family = look_up("HCCL_SOCKET_FAMILY");
    bool wants_long = strcasecmp(family.value, "AF_INET6") == 0;
    if (family.value[0] && !wants_long && strcasecmp(family.value, "AF_INET") != 0)
        return reject(call, &family, "AF_INET or AF_INET6");
    if (address.value[0] && !respell_address(address.value, sizeof address.value))
        return reject(call, &address, "one IPv4 or IPv6 address");

    bool found = false;
    for (const struct ifaddrs *entry = entries; entry; entry = entry->ifa_next) {
        hccl_interface candidate;
        if (!describe(entry, &candidate))
            continue;
        bool fits = spans_machines || candidate.is_loopback;
        if (address.value[0])
            fits = strcmp(candidate.address, address.value) == 0;
        else if (names.value[0])
            fits = is_listed(candidate.name, names.value);
        if (fits && (!found || comes_before(&candidate, chosen, wants_long ? AF_INET6 : AF_INET)))
            *chosen = candidate;
        found |= fits;
    }
    if (found)
        return true;
    if (address.value[0])
        return reject(call, &address, "the address of an interface of this machine that is up");
    if (names.value[0])
        return reject(call, &names, "a list that picks an interface that is up and has an address");
    refuse_as(call, HCCL_E_PARA, "EI0001", "the loopback interface is down, or has no address");
    return false;
}

HcclResult hccl_interface_choose(const api_call *call, bool spans_machines, hccl_interface *chosen)
{
    struct ifaddrs *entries = NULL;
    if (getifaddrs(&entries) != 0)
        return refuse(call, HCCL_E_SYSCALL, "the network interfaces cannot be listed: %s",
                      strerror(errno));
    bool found =
        choose_interface(call, entries, spans_machines || launcher_spans_machines(), chosen);
    freeifaddrs(entries);
    return found ? HCCL_SUCCESS : HCCL_E_PARA;
}
