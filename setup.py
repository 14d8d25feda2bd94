"""Builds the extensions; the rest of the packaging is in pyproject.toml.

For debugging, FASTEMBED_CHECKED=1 turns on Cython's run-time checks, and FASTEMBED_SANITIZED=1
AddressSanitizer.
"""

import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

CHECKED = os.environ.get("FASTEMBED_CHECKED") == "1"
NATIVE = Path("fastembed/_native")
# No -march: each SIMD level is compiled behind a target attribute and chosen at run time.
FLAGS = [] if sys.platform == "win32" else ["-O3", "-g" if CHECKED else "-g0"]
if os.environ.get("FASTEMBED_SANITIZED") == "1":
    FLAGS = ["-O1", "-g1", "-fsanitize=address", "-fno-omit-frame-pointer"]


def extension(source: Path) -> Extension:
    has_c = source.parent == NATIVE
    return Extension(
        ".".join(source.with_suffix("").parts),
        [path.as_posix() for path in (source, *sorted(NATIVE.glob("*.c") if has_c else ()))],
        include_dirs=[NATIVE.as_posix()],
        depends=[path.as_posix() for path in NATIVE.glob("*.h")],
        extra_compile_args=FLAGS,
    )


setup(
    ext_modules=cythonize(
        [extension(source) for source in sorted(Path("fastembed").rglob("*.pyx"))],
        build_dir="build/checked" if CHECKED else "build/cython",
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "initializedcheck": CHECKED,
            "wraparound": False,
            "cdivision": True,
        },
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
