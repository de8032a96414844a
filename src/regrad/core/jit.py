"""Compilation of hot loops."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def jit(function: Function) -> Function:
    """Compile with Numba on first use, and keep the result on disk for later runs."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def jit_leaf(function: Function) -> Function:
    """For a function that makes no arrays. Without reference counting, its calls cost several times less."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy", _nrt=False)(function))
