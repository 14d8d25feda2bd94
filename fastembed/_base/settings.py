"""Settings: attributes whose annotations say how to check them.

Programs may write to a model's settings at any time, so `check` runs again before each use.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Annotated, Any

from fastembed._base import checks


@dataclass(frozen=True)
class Setting:
    """Use it as ``window: Annotated[int, Setting(check)]``."""

    check: Callable[[str, Any], Any] = lambda name, value: value  # returns the value to keep
    is_fixed: bool = True  # a resumed run must have the same value as its checkpoint
    is_saved: bool = True


def whole(low: int, high: float = checks.MAX_INT32, is_fixed: bool = True) -> Setting:
    return Setting(partial(checks.integer, low=low, high=high), is_fixed)


def real(low: float, high: float = float("inf"), is_fixed: bool = True) -> Setting:
    return Setting(partial(checks.number, low=low, high=high), is_fixed)


Flag = Annotated[bool, Setting(checks.flag)]
Switch = Annotated[int, whole(0, 1)]
Width = Annotated[int, whole(1, checks.MAX_VECTOR_SIZE)]
Limit = Annotated[int | None, Setting(partial(checks.optional_integer, low=1))]


def declared(owner: Any) -> dict[str, Setting]:
    """Return the settings of one of our objects, with those that its class inherits."""
    return _declared(owner.__class__)


@cache
def _declared(kind: type) -> dict[str, Setting]:
    ours = (base for base in reversed(kind.__mro__) if base.__module__.startswith("fastembed."))
    hints = (item for base in ours for item in inspect.get_annotations(base).items())
    return {name: hint.__metadata__[0] for name, hint in hints if hasattr(hint, "__metadata__")}


def check(owner: Any) -> None:
    values = vars(owner)
    for name, setting in declared(owner).items():
        values[name] = setting.check(name, getattr(owner, name))


def fixed(owner: Any) -> dict[str, Any]:
    settings = declared(owner).items()
    return {name: getattr(owner, name) for name, setting in settings if setting.is_fixed}
