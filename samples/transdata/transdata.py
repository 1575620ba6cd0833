"""Converts a float16 matrix to FRACTAL_NZ, the NPU's blocked layout, and back.

    python transdata.py [FILE]

FILE receives the NZ bytes. transdata.c does the same from C.
"""

import sys

import numpy as np

import aclshim

matrix = (np.arange(1000 * 1030) % 2039).astype(np.float16).reshape(1000, 1030)

nd = aclshim.tensor(matrix)
nz = aclshim.to_nz(nd)
print(f"ND {list(nd.shape)} is FRACTAL_NZ {list(nz.shape)}")
if len(sys.argv) > 1:
    nz.numpy().tofile(sys.argv[1])

# The way back needs the shape, to crop the padding.
back = aclshim.to_nd(nz, matrix.shape)
if not np.array_equal(back.numpy(), matrix):
    sys.exit("The round trip changed the matrix")
print("The round trip is exact")
