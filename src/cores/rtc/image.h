/* What aclrtc compiles and the runtime loads: a shared library of kernels, and then this mark. */
#ifndef ACLSHIM_CORES_RTC_IMAGE_H
#define ACLSHIM_CORES_RTC_IMAGE_H

#define IMAGE_MARK "aclshim's kernels"

#endif
