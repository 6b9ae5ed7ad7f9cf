"""`Lanes`: eight floats that a kernel holds in vector registers.

Numba vectorises a plain loop, but cannot keep a block of sums in registers from one step to the
next, which is what a matrix product needs. LLVM fits this type to any processor: it is one
register of AVX-512, two of AVX2, and four of NEON.

Lanes add, subtract, multiply and divide, with each other or with a float. Their other operations,
such as `lanes.load`, are in `intrinsics`, which is imported only when a kernel is compiled.
"""

from importlib import import_module
from typing import Any, TypeAlias

Lanes: TypeAlias = Any
LANES = 8


def __getattr__(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(name)
    return getattr(import_module("posteriori.kernels.intrinsics"), name)
