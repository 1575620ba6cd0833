#ifndef ACLSHIM_BASE_LIBRARY_PATH_H
#define ACLSHIM_BASE_LIBRARY_PATH_H

/* The absolute directory of this library, where the bundled ones are too. */
const char *library_directory(void);

#endif
