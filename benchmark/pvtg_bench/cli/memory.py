"""Settings of the whole process. The command line owns its process; the library does not."""

import atexit
import ctypes
import gc
import os
import sys

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # From glibc's malloc.h.


def tune_memory() -> None:
    # Searching libraries for garbage, as they load and at exit, takes a tenth of the time.
    gc.set_threshold(50_000)
    atexit.register(_skip_the_last_collection)
    # So do page faults, if pages are small and each large array goes straight back to the system.
    os.environ.setdefault("POLARS_THP", "1")
    if "CS_GNU_LIBC_VERSION" in getattr(os, "confstr_names", ()):
        ctypes.CDLL(None).mallopt(_MMAP_THRESHOLD, 64 << 20)
        ctypes.CDLL(None).mallopt(_TRIM_THRESHOLD, 256 << 20)


def _skip_the_last_collection() -> None:
    gc.freeze()
    if "triton" in sys.modules:  # Its bindings would report all that was not collected as a leak.
        sys.stderr.flush()
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
