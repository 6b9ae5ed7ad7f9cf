"""The decorators that make a loop a kernel, and the rules for when it is compiled.

Starting Numba takes half a second, and compiling a loop for the first time another second or so.
A small table is done long before that, so most kernels have a way to do without.
"""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import update_wrapper
from typing import Any, ClassVar, TypeVar, cast

import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])
Work = Callable[..., int]  # of a call, from its arguments: about the cells that it visits

LITTLE_WORK = ContextVar("little_work", default=2**13)  # NumPy takes about 0.1 ms for it
_INTERPRETED_WORK = 2**18  # Python takes under a second for it
_INTERPRETED_SECONDS = 0.5  # in all, after which Numba is worth starting


def has_numba_started() -> bool:
    return "posteriori.kernels.jit" in sys.modules


def _cells_of_first(array: Any, *_: Any) -> int:
    return array.size


class Loop:
    """A function that Numba compiles when it is first needed."""

    is_inner: ClassVar[bool] = False

    def __init__(self, function: Callable[..., Any], is_exact: bool = False) -> None:
        """Unless it is exact, the compiler may reorder its sums and fuse them with products."""
        self.function, self.is_exact = function, is_exact
        self._compiled: Any = None
        update_wrapper(self, function)

    @property
    def compiled(self) -> Any:
        if self._compiled is None:
            from posteriori.kernels import jit

            self._compiled = jit.dispatcher(self)
        return self._compiled

    def __call__(self, *arguments: Any) -> Any:
        return (self._compiled or self.compiled)(*arguments)


class _Inner(Loop):
    is_inner = True

    def __call__(self, *arguments: Any) -> Any:
        return self.function(*arguments)


class _Defined(Loop):
    def __init__(
        self, function: Callable[..., Any], plain: Callable[..., Any], work: Work, is_exact: bool
    ) -> None:
        super().__init__(function, is_exact)
        self._plain, self._work = np.errstate(all="ignore")(plain), work

    def __call__(self, *arguments: Any) -> Any:
        if (limit := LITTLE_WORK.get()) and self._work(*arguments) <= limit:
            return self._plain(*arguments)
        return (self._compiled or self.compiled)(*arguments)


class _Interpretable(Loop):
    seconds_interpreted: ClassVar[float] = 0

    def __init__(self, function: Callable[..., Any], work: Work) -> None:
        super().__init__(function, is_exact=True)
        self._work = work

    def __call__(self, *arguments: Any) -> Any:
        if (
            has_numba_started()
            or _Interpretable.seconds_interpreted > _INTERPRETED_SECONDS
            or self._work(*arguments) > _INTERPRETED_WORK
        ):
            return self.compiled(*arguments)
        start = time.perf_counter()
        with np.errstate(all="ignore"):
            result = self.interpreted(*arguments)
        _Interpretable.seconds_interpreted += time.perf_counter() - start
        return result

    def interpreted(self, *arguments: Any) -> Any:
        """Python reads bytes from a memory view several times as fast as from an array."""
        return self.function(*(a.data if _is_bytes(a) else a for a in arguments))


def _is_bytes(argument: Any) -> bool:
    return isinstance(argument, np.ndarray) and argument.dtype == np.uint8


def kernel(function: Function) -> Function:
    """It is always compiled, and runs without the interpreter lock."""
    return cast(Function, Loop(function))


def kernel_of(
    plain: Function, work: Work = _cells_of_first, exactly: bool = False
) -> Callable[[Function], Function]:
    """A kernel that does what `plain` does in NumPy, and leaves little work to that.

    Unless it does so `exactly`, the two round differently. So the choice depends on the work alone,
    and a call always gives the same bits.
    """
    return lambda function: cast(Function, _Defined(function, plain, work, exactly))


@contextmanager
def numpy_up_to(work: int) -> Iterator[None]:
    """Within this context, kernels leave so much work to NumPy. 0 is for none at all."""
    token = LITTLE_WORK.set(work)
    try:
        yield
    finally:
        LITTLE_WORK.reset(token)


def exact_kernel(work: Work = _cells_of_first) -> Callable[[Function], Function]:
    """A kernel that gives the same bits in Python, which runs it until Numba is worth starting."""

    def decorate(function: Function) -> Function:
        return cast(Function, _Interpretable(function, work))

    return decorate


def inner(function: Function) -> Function:
    """A part of kernels, which is compiled into them."""
    return cast(Function, _Inner(function))


def exact_inner(function: Function) -> Function:
    """The same for exact kernels."""
    return cast(Function, _Inner(function, is_exact=True))


def unsigned(index: Any) -> Any:
    """Spares Numba the test for a negative index. Unlike `np.uint64`, it is quick in Python."""
    return index
