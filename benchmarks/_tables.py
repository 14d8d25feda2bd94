"""Printing Markdown tables, a row as soon as it is measured."""

import math


def header(*titles: str) -> None:
    row(*titles)
    print("|" + "---|" * len(titles))


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def settings(arguments: dict[str, object]) -> str:
    return "`" + ", ".join(f"{k}={v!r}" for k, v in arguments.items()).replace("'", '"') + "`"


def number(value: float, layout: str) -> str:
    """NaN stands for what was not measured."""
    return "" if math.isnan(value) else format(value, layout)


def seconds(value: float) -> str:
    return number(value, ".0f" if value >= 99.95 else "#.3g")


def race(ours: float, theirs: float) -> list[str]:
    """Return the cells for our seconds, the peer's, and their ratio."""
    ratio = number(theirs / ours, ".1f")
    return [seconds(ours), seconds(theirs), ratio and f"**{ratio}**"]
