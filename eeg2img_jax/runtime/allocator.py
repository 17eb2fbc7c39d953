"""The C allocator's settings. They hold for the whole process."""

import ctypes
import platform


def keep_freed_memory() -> None:
    """Stops glibc from unmapping a step's temporaries, whose page faults cost a third of a CPU step.

    It works fully only before a second thread has allocated, and importing pandas can start one.
    """
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max, arena_max = -1, -4, -8
        for setting, value in ((trim_threshold, 2**31 - 1), (mmap_max, 0), (arena_max, 1)):
            ctypes.CDLL(None).mallopt(setting, value)


def return_freed_memory() -> None:
    """For the end of work on large arrays, whose holes later arrays might not fit."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
