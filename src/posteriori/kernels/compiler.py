"""The decorators that make a loop a kernel, and the rules for when it is compiled.

Starting Numba takes half a second, and compiling a loop for the first time another second or so.
A small table is done long before that, so most kernels have a plain form that does without.

An *exact* kernel gives the same bits in both forms. All that score rows are such, or equal rows
would not tie in ranking when they come in batches of different sizes.
"""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property, update_wrapper
from typing import Any, ClassVar, TypeVar, cast

import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])
Work = Callable[..., int]  # of a call, from its arguments: about the cells that it visits

MOST_PLAIN_WORK = 2**19  # NumPy takes about 10 ms for it, and Python about a second
_MOST_PLAIN_SECONDS = 1.0  # of all exact kernels together, after which Numba is worth starting
_COMPILING_SECONDS = 0.7  # that a kernel usually takes
_PATIENT_WORK = 4 * MOST_PLAIN_WORK
_little_work = ContextVar("little_work", default=2**13)  # NumPy takes about 0.1 ms for it
_is_patient = ContextVar("is_patient", default=False)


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
        return self.compiled(*arguments)


class _Inner(Loop):
    is_inner = True

    def __call__(self, *arguments: Any) -> Any:
        return self.function(*arguments)


class _TwoForms(Loop):
    def __init__(
        self, function: Callable[..., Any], plain: Callable[..., Any], work: Work, is_exact: bool
    ) -> None:
        super().__init__(function, is_exact)
        self.plain, self.work = np.errstate(all="ignore")(plain), work


class _Rounding(_TwoForms):
    def __call__(self, *arguments: Any) -> Any:
        limit = _little_work.get()
        is_little = limit and self.work(*arguments) <= limit
        return (self.plain if is_little else self.compiled)(*arguments)


class _Exact(_TwoForms):
    plain_seconds: ClassVar[float] = 0  # of all such kernels

    def __init__(
        self, function: Callable[..., Any], plain: Callable[..., Any] | None, work: Work
    ) -> None:
        super().__init__(function, plain or _interpreted(function), work, is_exact=True)
        self._most_patient_work = _PATIENT_WORK if plain else MOST_PLAIN_WORK
        self._own_seconds, self._has_run_compiled = 0.0, False

    def __call__(self, *arguments: Any) -> Any:
        if self._has_run_compiled:
            return self._compiled(*arguments)
        if self._is_worth_compiling(arguments):
            result, self._has_run_compiled = self.compiled(*arguments), True
            return result
        start = time.perf_counter()
        result = self.plain(*arguments)
        seconds = time.perf_counter() - start
        _Exact.plain_seconds += seconds
        self._own_seconds += seconds
        return result

    def _is_worth_compiling(self, arguments: tuple[Any, ...]) -> bool:
        may_use_numba = has_numba_started() or _Exact.plain_seconds > _MOST_PLAIN_SECONDS
        if not _is_patient.get():
            return may_use_numba or self.work(*arguments) > MOST_PLAIN_WORK
        if may_use_numba and (self._was_on_disk or self._own_seconds > _COMPILING_SECONDS):
            return True
        return self.work(*arguments) > self._most_patient_work

    @cached_property
    def _was_on_disk(self) -> bool:
        from posteriori.kernels import jit

        return jit.is_on_disk(self.compiled)


def _interpreted(function: Callable[..., Any]) -> Callable[..., Any]:
    """Python reads bytes from a memory view several times as fast as from an array."""

    def is_bytes(argument: Any) -> bool:
        return isinstance(argument, np.ndarray) and argument.dtype == np.uint8

    return lambda *arguments: function(*(a.data if is_bytes(a) else a for a in arguments))


def kernel(function: Function) -> Function:
    """It is always compiled, and runs without the interpreter lock."""
    return cast(Function, Loop(function))


def kernel_of(plain: Function, work: Work = _cells_of_first) -> Callable[[Function], Function]:
    """A kernel that does what `plain` does in NumPy, up to rounding, and leaves little work to it.

    The choice does not depend on what the process has done before, so a fit always gives the same.
    """
    return lambda function: cast(Function, _Rounding(function, plain, work, is_exact=False))


@contextmanager
def numpy_up_to(work: int) -> Iterator[None]:
    """Within this context, so much work is little for `kernel_of`.

    0 asks for machine code everywhere. It overrules any inner context, and `patiently` too.
    """
    token = _little_work.set(work if _little_work.get() else 0)
    try:
        yield
    finally:
        _little_work.reset(token)


@contextmanager
def patiently() -> Iterator[None]:
    """Within this context, an exact kernel is compiled only once that would have paid for itself.

    Elsewhere all are compiled as soon as Numba has started, which suits long or repeated work.
    """
    token = _is_patient.set(_little_work.get() > 0)
    try:
        yield
    finally:
        _is_patient.reset(token)


def exact_kernel(
    plain: Callable[..., Any] | None = None, work: Work = _cells_of_first
) -> Callable[[Function], Function]:
    """A kernel that is not compiled until Numba is worth starting, or later if run `patiently`.

    Until then `plain` stands in for it or, if there is none, Python runs its source.
    """

    def decorate(function: Function) -> Function:
        return cast(Function, _Exact(function, plain, work))

    return decorate


def inner(function: Function) -> Function:
    """A part of kernels, which is compiled into them."""
    return cast(Function, _Inner(function))


def exact_inner(function: Function) -> Function:
    """One that exact kernels may use too."""
    return cast(Function, _Inner(function, is_exact=True))


def unsigned(index: Any) -> Any:
    """Spares Numba the test for a negative index. Unlike `np.uint64`, it is quick in Python."""
    return index
