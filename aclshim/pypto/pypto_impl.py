"""The names of the vendor's binary module that its pages and models use."""

from __future__ import annotations

import numpy as np

from aclshim.pypto.elements import Element
from aclshim.pypto.elementwise import combine
from aclshim.pypto.tensors import Tensor
from aclshim.pypto.tuning import TileL0Info, TileL1Info

__all__ = ["Element", "ScalarDivS", "TileL0Info", "TileL1Info"]


def ScalarDivS(tensor: Tensor, number: Element, reverse: bool = False) -> Tensor:
    return combine("div", np.divide, *((number, tensor) if reverse else (tensor, number)))
