"""Keeps a policy's process at one size, however many plans it works out."""

import contextlib
import ctypes
import os

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_KEPT_FREE, _OWN_MAPPING = 2**22, 2**18  # Bytes.
_CACHED_KERNELS = 32


def bound_memory() -> None:
    """Call it before the networks first run.

    oneDNN keeps a kernel for each of up to 1,024 shapes, and Pick's batches have any size. glibc
    puts those in its heap between a plan's large arrays, and can then reuse little of that heap.
    """
    for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(name, str(_CACHED_KERNELS))
    with contextlib.suppress(AttributeError):  # Only glibc has it.
        ctypes.CDLL(None).mallopt(_M_TRIM_THRESHOLD, _KEPT_FREE)
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, _OWN_MAPPING)
