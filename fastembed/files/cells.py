"""What a cell's value means, however its table was stored."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np

# "007" is a name, since 7 would not give it back. A gap makes pandas write 7 as "7.0".
_WHOLE_NUMBER = re.compile(r"(0|-?[1-9][0-9]{0,38})(\.0+)?")
_NARROW = {0xA0: " "} | {code + 0xFEE0: chr(code) for code in range(0x21, 0x7F)}  # from full width


class CellError(ValueError, TypeError):
    """A cell holds the wrong type of value."""


def is_missing(value: Any) -> bool:
    """Whether this is how a data frame marks an empty cell."""
    is_nan = isinstance(value, float | np.floating) and value != value
    return value is None or is_nan or type(value).__name__ in ("NAType", "NaTType")


def whole_number(value: Any) -> int | None:
    """Return 7 for each of 7, 7.0, "7" and "7.0", and None for anything that is no such number."""
    if isinstance(value, str):
        return int(found[1]) if (found := _WHOLE_NUMBER.fullmatch(value)) else None
    if isinstance(value, float | np.floating):
        return int(value) if value.is_integer() and abs(float(value)) <= 2**53 else None
    return int(value) if isinstance(value, int | np.integer) else None


def as_text(cell: Any) -> str:
    """A missing text is an empty one, and a list of words is joined."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, bytes):  # as in fastText, a text is any bytes
        return cell.decode("utf-8", "surrogateescape")
    if isinstance(cell, list | tuple | np.ndarray) and all(isinstance(x, str) for x in cell):
        return "\n".join(cell)
    if not is_missing(cell):
        raise CellError(
            f"the text is the {type(cell).__name__} {cell!r:.40}; it must be a string, "
            "so drop or convert it"
        )
    return ""


def as_id(role: str, may_be_list: bool, cell: Any) -> Any:
    if type(cell) is int or (isinstance(cell, str) and cell):
        return cell
    if may_be_list and isinstance(cell, list | tuple | np.ndarray):
        return [as_id(role, False, each) for each in cell]
    if (number := whole_number(cell)) is None:
        raise CellError(
            f"the {role} is {cell!r:.40}, not a string or an integer; drop or correct the row"
        )
    return number


def identity(name: Any) -> Any:
    """Return what names have in common if they differ only in how they are stored."""
    if (number := whole_number(name)) is not None:
        return number
    is_plain = not isinstance(name, str) or name.isascii()
    return name if is_plain else unicodedata.normalize("NFC", name.translate(_NARROW))


def same_ids(values: Iterable[Any], are_untyped: bool) -> dict[Any, Any]:
    """Map each distinct id to the first with its `identity`.

    A number is an int if it ever came as one, or if all are numbers in a format without types.
    """
    identities = {value: identity(value) for value in dict.fromkeys(values)}
    are_numbers = are_untyped and all(isinstance(each, int) for each in identities.values())
    spelling = {y: y for x, y in identities.items() if are_numbers or not isinstance(x, str)}
    return {x: spelling.setdefault(y, x) for x, y in identities.items()}
