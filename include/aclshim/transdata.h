/* Converting matrices between ND and FRACTAL_NZ, from C. Exported by libaclshim.so.
 *
 * Elements are 1, 2 or 4 bytes wide and are moved bit for bit. ND is [m, n] or [b, m, n]. Its NZ
 * form is [b, n1, m_padded, n0], where n0 elements fill 32 bytes, n1 is n / n0 rounded up, and
 * m_padded is m rounded up to 16. Padding is written as zero.
 *
 * Each function returns an ATB status, 0 on success. After a failure the outputs are untouched,
 * and aclGetRecentErrMsg says why. */
#ifndef ACLSHIM_TRANSDATA_H
#define ACLSHIM_TRANSDATA_H

#include <acl/acl.h>
#include <aclnn/acl_meta.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Converts inTensor, which may have any strides and offset, into a new tensor, and waits for it.
 *
 * ND in: *outTensor is FRACTAL_NZ. `shape` may be NULL, or the NZ or ND shape of this matrix.
 * FRACTAL_NZ in: *outTensor is ND, cropped to `shape`, which is [m, n] or [b, m, n].
 *
 * tensorType is inTensor's dtype. context is not used and may be NULL. Release the result with
 * aclGetRawTensorAddr and aclrtFree, then aclDestroyTensor. */
int32_t TransdataOp(void *context, aclrtStream stream, const aclTensor *inTensor,
                    aclDataType tensorType, aclTensor **outTensor, const int64_t *shape,
                    uint64_t shapeNum);

/* The same conversion into a tensor that exists. It is queued on the stream and not waited for.
 * An NZ outTensor is contiguous; an ND one may have any strides. */
int32_t aclshimTransdata(const aclTensor *inTensor, aclTensor *outTensor, aclrtStream stream);

/* Both shapes of a matrix. A 4-D inShape is taken to be NZ, and gives the uncropped ND shape. */
int32_t aclshimGetShape(aclDataType tensorType, const int64_t *inShape, uint64_t inNum,
                        int64_t ndShape[3], uint64_t *ndNum, int64_t nzShape[4]);

#ifdef __cplusplus
}
#endif
#endif
