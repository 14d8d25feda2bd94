"""Measuring a function in a process of its own."""

import json
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any


def timed(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> tuple[Any, float]:
    start = time.perf_counter()
    return function(*arguments, **keywords), time.perf_counter() - start


def peak_mb() -> float:
    if sys.platform == "linux":  # where getrusage would start from the parent's peak
        return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 2**10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def serve(measure: Callable[..., Any]) -> None:
    """If this process is a child, answer for it and exit."""
    if sys.argv[1:2] == ["--child"]:
        print(json.dumps(measure(*json.loads(sys.argv[2]))))
        sys.exit()


def in_child(*arguments: Any, python: str = sys.executable) -> Any:
    """Run this script again, and return what it serves for these arguments."""
    command = [python, sys.argv[0], "--child", json.dumps(arguments)]
    return json.loads(subprocess.check_output(command))


def print_means(title: str, runs: Iterable[dict[str, float]]) -> None:
    if runs := list(runs):
        means = (f"{key} {statistics.mean(run[key] for run in runs):.5g}" for key in runs[0])
        print(title, *means, sep=" | ", flush=True)
