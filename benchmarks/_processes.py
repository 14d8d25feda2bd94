"""Measuring a function in a process of its own, and keeping the peers' slow runs."""

import hashlib
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Any


def timed(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> tuple[Any, float]:
    start = time.perf_counter()
    return function(*arguments, **keywords), time.perf_counter() - start


def median_seconds(work: Callable[[], object], repeats: int) -> float:
    return statistics.median(timed(work)[1] for _ in range(repeats))


def peak_mb() -> float:
    if sys.platform == "linux":  # where getrusage would start from the parent's peak
        return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 2**10
    if sys.platform == "win32":
        return math.nan
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def serve(measure: Callable[..., Any]) -> None:
    """If this process is a child, answer for it and exit."""
    if sys.argv[1:2] == ["--child"]:
        print(json.dumps(measure(*json.loads(sys.argv[2]))))
        sys.exit()


def in_child(*arguments: Any, python: str = sys.executable, script: str = sys.argv[0]) -> Any:
    """Run a script, and return what it serves for these arguments."""
    return json.loads(subprocess.check_output([python, script, "--child", json.dumps(arguments)]))


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory()


def place_of(job: list[Any]) -> Path:
    """Return the stem for a job's files: in the folder that $KEEP names, or a temporary one."""
    folder = Path(os.environ.get("KEEP") or _scratch().name)
    folder.mkdir(parents=True, exist_ok=True)
    digest = hashlib.sha256(json.dumps(job, sort_keys=True).encode()).hexdigest()[:12]
    return folder / f"{job[0]}-{digest}"


def once(job: list[Any], measure: Callable[[], Any]) -> Any:
    """Measure a job, whose first item names the library, unless it is a peer's and is kept."""
    record = place_of(job).with_suffix(".json")
    if job[0].startswith("fastembed") or not record.exists():
        record.write_text(json.dumps(measure()))
    return json.loads(record.read_text())


def means(runs: Iterable[dict[str, float]]) -> dict[str, float]:
    runs = list(runs)
    return {key: statistics.mean(run[key] for run in runs) for key in runs[0]}
