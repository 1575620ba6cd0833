"""Lets PyPI's torchvision be imported beside the CPU build of PyTorch.

vllm-ascend imports it for every model. Its library links CUDA and so does not load, and then its
Python fails for want of two declarations. No text model calls either operator.
"""

import sys

SCHEMA = "(Tensor dets, Tensor scores, float iou_threshold) -> Tensor"


class DeclareOperators:
    def find_spec(self, fullname: str, path: object, target: object = None) -> None:
        if fullname == "torchvision._meta_registrations":
            torch = sys.modules["torch"]
            for name in ("nms", "qnms"):
                if not hasattr(torch.ops.torchvision, name):
                    torch.library.define(f"torchvision::{name}", SCHEMA)


sys.meta_path.insert(0, DeclareOperators())
