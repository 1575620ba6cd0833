/* A mixed kernel is compiled once for each kind of core. The host launches the vector build. */
#ifndef ACLSHIM_CORES_TWINS_H
#define ACLSHIM_CORES_TWINS_H

typedef void kernel_function(void);

/* Where a cube core enters the kernel: `function` itself if one build serves both kinds. */
kernel_function *cube_twin(kernel_function *function);

#endif
