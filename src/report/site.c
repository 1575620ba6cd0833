#include "report/site.h"

#include <execinfo.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/heap.h"
#include "base/lock.h"
#include "base/thread.h"
#include "report/finding.h"
#include "report/module.h"
#include "report/python_line.h"

/* No address in a process has this bit. */
static const call_site LINE_SITE = (call_site)1 << 63;

static bool has_python;
static bool follows_extensions;

__attribute__((constructor)) static void look_for_python(void)
{
    const char *setting = getenv("ACLSHIM_PYTHON_LINES");
    has_python = python_attach();
    follows_extensions = setting != NULL && strcmp(setting, "1") == 0;
}

uintptr_t site_address(call_site site)
{
    const source_line *line = site_line(site);
    return line != NULL ? line->address : site;
}

const source_line *site_line(call_site site)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr): a site is a tagged pointer
    return (site & LINE_SITE) != 0 ? (const source_line *)(site & ~LINE_SITE) : NULL;
}

static int compare_lines(const void *left, const void *right)
{
    const source_line *first = left;
    const source_line *second = right;
    const int order = compare_numbers((size_t)first->line, (size_t)second->line);
    return order != 0 ? order : compare_numbers((uintptr_t)first->file, (uintptr_t)second->file);
}

static const source_line *intern_line(const char *file, int number)
{
    static void *lines;
    const source_line key = {.file = heap_intern(file), .line = number};
    source_line *line = tree_find(&key, &lines, compare_lines);
    if (line != NULL || key.file == NULL) {
        return line;
    }
    line = heap_zeroed(sizeof *line);
    if (line != NULL) {
        *line = key;
        heap_insert(line, &lines, compare_lines);
    }
    return line;
}

call_site site_of_line(const char *file, int line)
{
    lock_acquire();
    const source_line *kept = intern_line(file, line);
    lock_release();
    return kept != NULL ? (call_site)kept | LINE_SITE : 0;
}

static call_site with_python_line(uintptr_t address, bool through_extension)
{
    const source_line *line = python_current_line(address, through_extension);
    return line != NULL ? (call_site)line | LINE_SITE : address;
}

static module_role role_of_caller(uintptr_t address)
{
    enum {
        ROLE_BITS = 2,
        REMEMBERED = 4093,
        PROBES = 8
    };
    static _Atomic uintptr_t remembered[REMEMBERED];

    /* Two busy callers must not take turns in one entry, since a miss walks every library. */
    _Atomic uintptr_t *entry = &remembered[address % REMEMBERED];
    uintptr_t known = atomic_load_explicit(entry, memory_order_relaxed);
    for (int probe = 1; probe < PROBES && known != 0 && known >> ROLE_BITS != address; probe++) {
        entry = &remembered[(address + probe) % REMEMBERED];
        known = atomic_load_explicit(entry, memory_order_relaxed);
    }
    if (known >> ROLE_BITS != address) {
        known = address << ROLE_BITS | module_at(address).role;
        atomic_store_explicit(entry, known, memory_order_relaxed);
    }
    return (module_role)(known & ((1U << ROLE_BITS) - 1));
}

/* Extensions allocate and record events under locks of their own, where waiting for Python's lock
 * could deadlock. They do not queue work there. */
static bool queues_work(const char *function)
{
    static const char *const prefixes[] = {
        "aclnn",   "aclrtMemcpy", "aclrtMemset", "aclmdlRIExec", "aclopCompileAndExecute",
        "HcclAll", "HcclB",       "HcclRe",      "HcclScatter",  "HcclSend"};
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++) {
        if (strncmp(function, prefixes[i], strlen(prefixes[i])) == 0) {
            return true;
        }
    }
    return false;
}

static call_site site_under_python(const char *function, uintptr_t address)
{
    if (!checks_enabled()) {
        return address;
    }
    /* cffi and ctypes have just let go of Python's lock and hold no other, so it is safe to take.
     */
    if (role_of_caller(address) == MODULE_INTERPRETER) {
        return with_python_line(address, false);
    }
    if (python_lock_is_held() || (follows_extensions && queues_work(function))) {
        return with_python_line(address, true);
    }
    return address;
}

api_call call_from(const char *function, const void *return_address)
{
    const uintptr_t address = (uintptr_t)return_address;
    this_thread.has_finding = false;
    return (api_call){function, has_python ? site_under_python(function, address) : address};
}

call_site site_of_fault(uintptr_t instruction)
{
    enum {
        DEPTH = 32
    };
    void *stack[DEPTH];
    const int depth = backtrace(stack, DEPTH);
    int level = 0;
    while (level < depth && (uintptr_t)stack[level] != instruction) {
        level++;
    }

    /* A site is the address after an instruction. */
    uintptr_t address = instruction + 1;
    module_role role = module_at(address).role;
    while ((role == MODULE_SYSTEM || role == MODULE_OURS) && ++level < depth) {
        address = (uintptr_t)stack[level];
        role = module_at(address).role;
    }
    return has_python ? with_python_line(address, role != MODULE_INTERPRETER) : address;
}
