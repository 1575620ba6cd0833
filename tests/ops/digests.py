"""Checks cases under this process's settings, and prints a digest of each result.

Usage: python -m ops.digests large|small
"""

import hashlib
import sys

import torch

from ops.calling import IMPLEMENTED
from ops.case import cases
from ops.harness import check, runs


def main(size):
    for name in IMPLEMENTED:
        for case in (case for case in cases()[name] if case.large == (size == "large")):
            for arguments, dtype, layout in runs(name, case):
                # Only the float lane has code for each instruction set.
                if case.large or dtype == "float32" or (dtype == "float16" and layout == "special"):
                    digest = hashlib.sha256()
                    for result in check(name, case, arguments, dtype, layout):
                        dense = result.clone(memory_format=torch.contiguous_format)
                        digest.update(dense.flatten().view(torch.uint8).numpy())
                    print(name, dtype, digest.hexdigest())


if __name__ == "__main__":
    main(sys.argv[1])
