"""Data flows one way, so a module imports only from its own folder or a lower layer."""

import re
import subprocess
import sys
from pathlib import Path

import fastembed

LAYERS = [
    "_version _checks _arrays _estimator _files _progress _spool _threads _native",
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
ROOT = Path(fastembed.__file__).parent


def test_imports_point_down():
    sources = [path for path in ROOT.rglob("*") if path.suffix in (".py", ".pyx", ".pxd", ".pyi")]
    assert len(sources) > 30
    for path in sources:
        own = path.relative_to(ROOT).parts[0].partition(".")[0]
        imports = re.findall(r"^\s*from fastembed(?:\.| import )(\w+)", path.read_text(), re.M)
        for name in set(imports) - {own}:
            assert LAYER[name] < LAYER[own] or LAYER[name] == 0, f"{path} imports {name}"


def test_import_loads_nothing_slow():
    code = "import fastembed, sys; print({'scipy', 'smart_open', 'tqdm'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
