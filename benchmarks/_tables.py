"""Printing Markdown tables, a row as soon as it is measured."""

import datetime
import math
import platform
import re
import subprocess
import sys
from pathlib import Path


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


def ratio(ours: float, theirs: float) -> str:
    return (shown := number(theirs / ours, ".1f")) and f"**{shown}**"


def race(ours: float, theirs: float) -> list[str]:
    """Return the cells for our seconds, the peer's, and their ratio."""
    return [seconds(ours), seconds(theirs), ratio(ours, theirs)]


def machine() -> str:
    from joblib import cpu_count

    from fastembed import simd_level

    return f"{(cores := cpu_count())} core{'s' * (cores > 1)} of {_processor()}, {simd_level()}"


def stamp() -> str:
    return f"*{datetime.date.today()}, {machine()}.*"


def _processor() -> str:
    if sys.platform == "darwin":
        command = "sysctl", "-n", "machdep.cpu.brand_string"
        return subprocess.check_output(command, text=True).strip()
    described = Path("/proc/cpuinfo").read_text() if sys.platform == "linux" else ""
    named = re.search(r"model name\s*: (.*)", described)
    return named[1] if named else platform.processor() or platform.machine()
