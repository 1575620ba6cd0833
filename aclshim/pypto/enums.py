"""The enumerations that operations and settings take."""

import enum

__all__ = [
    "CachePolicy",
    "CastMode",
    "CompStage",
    "ConvReLuType",
    "LogBaseType",
    "OpType",
    "OutType",
    "PassConfigKey",
    "PrecisionType",
    "ReLuType",
    "ReduceMode",
    "RunMode",
    "SaturationMode",
    "ScatterMode",
    "TileOpFormat",
    "TopKAlgo",
    "TransMode",
]


class Choice(enum.IntEnum):
    """Prints as the vendor's enumerations do."""

    def __repr__(self) -> str:
        return f"{type(self).__name__}.{self.name}"

    __str__ = __repr__


class RunMode(Choice):
    """Kernels compute in both modes."""

    NPU = 0
    SIM = 1


class TileOpFormat(Choice):
    """A tensor's layout on the device. Its values are the same in both."""

    TILEOP_ND = 0
    TILEOP_NZ = 1


class CachePolicy(Choice):
    PREFETCH = 0
    NONE_CACHEABLE = 1


class CastMode(Choice):
    """RINT takes a tie to even, and ROUND away from zero."""

    CAST_NONE = 0
    CAST_RINT = 1
    CAST_ROUND = 2
    CAST_FLOOR = 3
    CAST_CEIL = 4
    CAST_TRUNC = 5
    CAST_ODD = 6


class SaturationMode(Choice):
    ON = 0
    OFF = 1


class PrecisionType(Choice):
    """A 910B computes alike with both."""

    INTRINSIC = 0
    HIGH_PRECISION = 1


class TopKAlgo(Choice):
    MERGE_SORT = 0
    RADIX_SELECT = 1


class ReLuType(Choice):
    NO_RELU = 0
    RELU = 1


class ConvReLuType(Choice):
    NO_RELU = 0
    RELU = 1


class TransMode(Choice):
    CAST_NONE = 0
    CAST_RINT = 1
    CAST_ROUND = 2


class ScatterMode(Choice):
    NONE = 0
    ADD = 1
    MULTIPLY = 2


class ReduceMode(Choice):
    ATOMIC_ADD = 0


class LogBaseType(Choice):
    LOG_E = 0
    LOG_2 = 1
    LOG_10 = 2


class OpType(Choice):
    EQ = 0
    NE = 1
    LT = 2
    LE = 3
    GT = 4
    GE = 5


class OutType(Choice):
    BOOL = 0
    BIT = 1


class CompStage(Choice):
    """Where compiling stops. Only with ALL_COMPLETE does a kernel run."""

    ALL_COMPLETE = 0
    TENSOR_GRAPH = 1
    TILE_GRAPH = 2
    EXECUTE_GRAPH = 3
    CODEGEN_INSTRUCTION = 4
    CODEGEN_BINARY = 5


class PassConfigKey(Choice):
    KEY_DUMP_GRAPH = 0
