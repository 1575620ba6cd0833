"""Triton-Ascend's additions to the language."""

from triton.language.extra.cann import extension, libdevice

__all__ = ["extension", "libdevice"]
