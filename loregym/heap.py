"""Keeping a long run's memory near what it uses.

Batches of ever new shapes leave gaps in the heap, which glibc keeps. Over a long run they come to
several times the memory that is in use.
"""

import ctypes
import mmap
import platform
from functools import cache
from pathlib import Path

# A batch needs less than this, so that few batches have to ask for their pages again.
SLACK_BYTES = 700 * 2**20

_resident_after_trim = 0


def trim_heap() -> None:
    """Hand the heap's free pages back to the system, once memory has grown by the slack."""
    global _resident_after_trim
    if _has_glibc() and _resident_bytes() > _resident_after_trim + SLACK_BYTES:
        ctypes.CDLL(None).malloc_trim(0)
        _resident_after_trim = _resident_bytes()


@cache
def _has_glibc() -> bool:
    return platform.libc_ver()[0] == "glibc" and Path("/proc/self/statm").exists()


def _resident_bytes() -> int:
    _, pages, *_ = Path("/proc/self/statm").read_text(encoding="ascii").split()
    return int(pages) * mmap.PAGESIZE
