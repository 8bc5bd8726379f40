"""How memory is managed. This holds for the whole process, so only the command line may change it."""

import atexit
import ctypes
import gc
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # from malloc.h


def tune_memory() -> None:
    # Importing torch makes very many objects, and searching them for cycles, then and at exit, takes 0.6 s.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # glibc may give each layer's freed tensors back to the system, and faulting them in again is slow.
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_MMAP_THRESHOLD, 32 * 2**20)
        mallopt(_TRIM_THRESHOLD, 512 * 2**20)
