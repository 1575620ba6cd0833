/* Which program or library an address of code belongs to. */
#ifndef ACLSHIM_REPORT_MODULE_H
#define ACLSHIM_REPORT_MODULE_H

#include <stdbool.h>
#include <stdint.h>

typedef enum module_role {
    MODULE_USER,
    MODULE_OURS,
    MODULE_SYSTEM,      /* the C and C++ libraries, and sanitizers */
    MODULE_INTERPRETER, /* Python, and the bridges by which it calls C directly */
} module_role;

typedef struct module {
    const char *path; /* NULL if nothing is loaded at the address */
    uintptr_t bias;   /* what loading added to the file's addresses */
    module_role role;
} module;

module module_at(uintptr_t address);

/* Whether a file is one of the toolkit tree's libraries or headers. */
bool is_in_toolkit(const char *path);

/* False for a stripped file, which names only the functions that it exports. */
bool has_symbol_table(const char *path);

const char *base_name(const char *path);

#endif
