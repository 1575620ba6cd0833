"""Views, FRACTAL_NZ, operators and streams from Python.

    python tour.py

The first and third steps do what views.c and add.c do from C.
"""

import numpy as np

import aclshim
from aclshim import ops

# A view shares its tensor's memory. Strides and offset count elements.
matrix = aclshim.tensor(np.arange(8, dtype=np.float16).reshape(2, 4))
view = matrix[:, 1:].T
print(matrix)
print(view)

# Transdata takes any view, and pads it to blocks.
nz = aclshim.to_nz(view)
print(nz)
print(aclshim.to_nd(nz, view.shape).numpy())

# aclnnAdd(self, other, alpha, out), with its arguments as in C.
x = aclshim.tensor([[1, 2, 3], [4, 5, 6]], np.float32)
y = aclshim.tensor([10, 20, 30], np.float32)
out = aclshim.empty(x.shape, x.dtype)
ops.add(x, y, 0.5, out)
print(out.numpy())

# Work on another stream must wait for what it reads. Without the wait, the checker reports a race.
total = x + y
side = aclshim.Stream()
side.wait(aclshim.current_stream())
with side:
    product = total * x
print(product.numpy())

# A refusal carries the C status and the library's sentence.
try:
    ops.add(x, x.T)
except aclshim.AclError as error:
    print(error.code, error.message)
