"""Three numbers as a tuple, which numba keeps in registers."""

import math
from typing import Any

import numba

Triple = tuple[float, float, float]
_LOOSELY = {"contract", "arcp", "reassoc", "nsz", "nnan"}
compiled = numba.njit(cache=True, fastmath=_LOOSELY, error_model="numpy")
# Only compiled code calls these, so they need no wrapper for Python, which is slow to build.
_UNWRAPPED: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
helper = numba.njit(fastmath=_LOOSELY, error_model="numpy", **_UNWRAPPED)


@helper
def cross(a: Triple, b: Triple) -> Triple:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@helper
def dot(a: Triple, b: Triple) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@helper
def unit(a: Triple) -> Triple:
    scale = 1 / math.sqrt(dot(a, a) + 1e-20)
    return a[0] * scale, a[1] * scale, a[2] * scale
