"""Turns snippets of Ascend C into kernels, compiled together when the first is run."""

import functools

import numpy as np

import aclshim

BUFFER_BYTES = 8192
C_TYPES = {"float16": "half", "float32": "float", "bfloat16": "bfloat16_t", "int4": "int4b_t"}

PRELUDE = f"""
#include "kernel_operator.h"
using namespace AscendC;

// Three buffers that start as copies of device memory, and are copied back at the end.
struct Rig {{
    explicit Rig(GM_ADDR address)
    {{
        memory.SetGlobalBuffer(address);
        for (int i = 0; i < 3; i++) {{
            pipe.InitBuffer(buffers[i], {BUFFER_BYTES});
            DataCopy(buffers[i].Get<uint8_t>(), memory[i * {BUFFER_BYTES}], {BUFFER_BYTES});
        }}
        PipeBarrier<PIPE_ALL>();
    }}
    ~Rig()
    {{
        PipeBarrier<PIPE_ALL>();
        for (int i = 0; i < 3; i++)
            DataCopy(memory[i * {BUFFER_BYTES}], buffers[i].Get<uint8_t>(), {BUFFER_BYTES});
    }}
    TPipe pipe;
    TBuf<> buffers[3];
    GlobalTensor<uint8_t> memory;
}};
"""


def c_type(dtype):
    return C_TYPES.get(dtype, f"{dtype}_t")


class Snippets:
    def __init__(self, prelude=PRELUDE, options=()):
        self.source = prelude
        self._options = ["-O0", "-g0", *options]
        self._count = 0

    @functools.cached_property
    def _outcome(self):
        """An error is kept too, or every test would compile the source again."""
        try:
            return aclshim.ascendc.compile(self.source, options=self._options)
        except aclshim.ascendc.CompileError as error:
            return error

    @property
    def module(self):
        if isinstance(self._outcome, Exception):
            raise self._outcome
        return self._outcome

    def add_kernel(self, parameters, body):
        """Returns a function that gives the kernel, and the line on which `body` starts."""
        name = f"snippet{self._count}"
        self._count += 1
        self.source += f"__global__ __aicore__ void {name}({parameters})\n"
        line = self.source.count("\n") + 1
        self.source += f"{{ {body}\n}}\n"
        return lambda: self.module[name], line

    def add(self, code, d="float32", a=None, b=None):
        """`code` sees the LocalTensors d, a and b, the GlobalTensor g of d's type, and `mode`."""
        return Snippet(self, code, [d, a or d, b or a or d])


class Snippet:
    def __init__(self, snippets, code, dtypes):
        self.code = code
        self.dtypes = dtypes
        tensors = "".join(
            f"auto {name} = rig.buffers[{i}].Get<{c_type(dtype)}>(); "
            for i, (name, dtype) in enumerate(zip("dab", dtypes, strict=True))
        )
        element = c_type(dtypes[0])
        device = f"GlobalTensor<{element}> g; g.SetGlobalBuffer(({element} *)extra);"
        body = f"Rig rig(memory); {tensors} {device} {code};"
        self._kernel, _ = snippets.add_kernel("GM_ADDR memory, GM_ADDR extra, int mode", body)

    def __repr__(self):
        return f"{self.code.split('(')[0]}-{'-'.join(dict.fromkeys(self.dtypes))}"

    def __call__(self, d=(), a=(), b=(), g=None, mode=0):
        """The buffer d afterwards. Buffers are zero past what is given; g is an aclshim tensor."""
        storage = [np.dtype("uint8" if dtype == "int4" else dtype) for dtype in self.dtypes]
        image = np.zeros((3, BUFFER_BYTES), np.uint8)
        for row, values, dtype in zip(image, (d, a, b), storage, strict=True):
            row.view(dtype)[: np.size(values)] = np.asarray(values, dtype).ravel()
        memory = aclshim.tensor(image)
        self._kernel()(memory, g, mode)
        return memory.numpy()[0].view(storage[0])
