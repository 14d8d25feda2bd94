"""Argument checks, and the limits that they enforce."""

import codecs
import ctypes
import importlib
import math
import numbers
import os
import sys
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

MAX_VECTOR_SIZE = 65_536
MAX_TOKEN_BYTES = 2**20
MAX_NEGATIVE = 10_000
MAX_NGRAM = 256  # characters or words
MAX_WORKERS = 4_096
MAX_INT32 = 2**31 - 1
_NUMBERS = (int, float, numbers.Real, np.bool_)  # the first two are far quicker to test


def number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    """Return `value` as a float, if it is finite and within the bounds."""
    if not isinstance(value, _NUMBERS):
        raise TypeError(f"{name} must be a number, not {value!r}")
    result = float(value)
    if not math.isfinite(result):
        raise ValueError(f"{name} must be a finite number, not {value}")
    if result < low:
        raise ValueError(f"{name} must be at least {low:,}, not {value}")
    if result > high:
        raise ValueError(f"{name} must be at most {high:,}, not {value}")
    return result


def integer(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> int:
    """Return `value` as an int, if it is whole and within the bounds."""
    if not number(name, value, low, high).is_integer():
        raise ValueError(f"{name} must be a whole number, not {value}")
    return int(value)


def optional_integer(name: str, value: Any, low: float = -math.inf) -> int | None:
    return None if value is None else integer(name, value, low)


def flag(name: str, value: Any) -> bool:
    return bool(integer(name, value, 0, 1))


def learning_rate(name: str, value: Any) -> float:
    if number(name, value) <= 0:
        raise ValueError(f"{name}, the learning rate, must be above 0, not {value}")
    return float(value)


def count(name: str, value: Any) -> float:
    """Return a threshold for counts, as an int if it is whole."""
    return int(value) if number(name, value, 0).is_integer() else float(value)


def workers(name: str, value: Any) -> int:
    if integer(name, value, high=MAX_WORKERS) < 1 and value != -1:
        raise ValueError(f"{name} must be at least 1, or -1 for all cores, not {value}")
    return int(value)


def label_count(name: str, value: Any) -> int:
    if integer(name, value) < 1 and value != -1:
        raise ValueError(f"{name} must be at least 1, or -1 for all labels, not {value}")
    return int(value)


def float_type(name: str, dtype: DTypeLike) -> np.dtype[Any]:
    if np.dtype(dtype) not in (np.float16, np.float32, np.float64):
        raise ValueError(f"{name} must be float16, float32 or float64, not {np.dtype(dtype)}")
    return np.dtype(dtype)


def codec(encoding: str, unicode_errors: str) -> None:
    """Check the names of a text encoding and an error handler."""
    try:
        "".encode(encoding)
        codecs.lookup_error(unicode_errors)
    except LookupError as error:
        raise ValueError(
            f"{error}; encoding is a name such as 'utf-8', "
            "and unicode_errors one such as 'strict', 'replace' or 'ignore'"
        ) from None


def _physical_memory() -> int:
    if sys.platform == "win32":
        status = (ctypes.c_uint64 * 8)(64)  # a MEMORYSTATUSEX: its size in bytes, then the total
        ctypes.windll.kernel32.GlobalMemoryStatusEx(status)
        return int(status[1]) or sys.maxsize
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def check_fits(size: int, what: str, remedy: str) -> None:
    """Refuse to allocate more than the machine has: the system would kill the process later."""
    if size > (has := _physical_memory()):
        raise MemoryError(
            f"{what} would take {size / 1e9:,.1f} GB, and this machine has {has / 1e9:,.1f}; "
            + remedy
        )


def tokens(given: Any) -> list[Any]:
    """List a text's tokens. A string without spaces stands for its characters, as in a corpus."""
    if isinstance(given, str) and len(given.split(maxsplit=1)) > 1:
        raise TypeError(f"expected a list of keys, not the string {given!r:.60}; use text.split()")
    return list(given)


def optional_module(name: str, extra: str) -> Any:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not name.startswith(error.name or ""):
            raise
        raise ImportError(f'this needs {name}; run pip install ".[{extra}]" in a clone') from error
