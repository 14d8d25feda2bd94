"""Time `import fastembed` against `import gensim`: the best of several new processes."""

import subprocess
import sys

import _tables

CODE = "import time; t = time.perf_counter(); import {}; print(time.perf_counter() - t)"


def seconds(module: str) -> float:
    command = [sys.executable, "-c", CODE.format(module)]
    return min(float(subprocess.check_output(command)) for _ in range(5))


if __name__ == "__main__":
    _tables.header("Task", "Seconds", "gensim's", "Ratio")
    _tables.row("`import`", *_tables.race(seconds("fastembed"), seconds("gensim")))
