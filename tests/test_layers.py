"""Data flows one way, so a module imports only from its own folder or a lower layer."""

import re
import subprocess
import sys
from pathlib import Path

import fastembed

LAYERS = [
    "_version _checks _arrays _estimator _files _progress _spool _threads _native presets",
    "_kernels formats",
    "text",
    "training vectors utils",
    "fasttext counts parsing similarities",
    "analysis",
    "models",
    "senses hypernyms distributed",
    "cli alias",
    "__init__ __main__",
]
LAYER = {name: depth for depth, names in enumerate(LAYERS) for name in names.split()}
IMPORT = r"^\s*(?:(?:from|c?import) fastembed\.(\w+)|from fastembed c?import (\([^)]*|.*))"
ROOT = Path(fastembed.__file__).parent


def test_imports_point_down():
    sources = [path for path in ROOT.rglob("*") if path.suffix in (".py", ".pyx", ".pxd", ".pyi")]
    assert len(sources) > 30
    for path in sources:
        own = path.relative_to(ROOT).parts[0].partition(".")[0]
        imports = re.findall(IMPORT, path.read_text("utf-8"), re.M)
        for name in set(re.findall(r"\w+", " ".join(map("".join, imports)))) - {own}:
            assert LAYER[name] < LAYER[own] or LAYER[name] == 0, f"{path} imports {name}"


def test_import_loads_no_package_but_numpy():
    code = (
        "import numpy, sys; old = set(sys.modules); import fastembed; print(*{*sys.modules} - old)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    packages = {name.partition(".")[0] for name in loaded if not re.match("_|cython_", name)}
    assert packages - sys.stdlib_module_names - {"numpy"} == {"fastembed"}
