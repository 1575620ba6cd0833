"""Triton-Ascend's additions to the language."""

from . import extension, libdevice

__all__ = ["extension", "libdevice"]
