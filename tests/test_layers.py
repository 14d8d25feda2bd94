"""Data flows one way, so a module imports only from its own folder or a lower layer."""

import re
import subprocess
import sys
from pathlib import Path

import fastembed
from fastembed import Doc2Vec, FastText, GloVe, Word2Vec
from fastembed.models.poincare import PoincareModel
from fastembed.senses import MSSG, NPMSSG
from fastembed.training.model import Model

# Those on one line are independent of each other.
LAYERS = [
    "_version _checks _lazy _progress _threads",
    "_arrays",
    "_files _native _settings",
    "_spool",
    "_kernels formats",
    "text training",
    "vectors utils _sklearn presets",
    "tasks parsing similarities matutils scripts test",
    "fasttext counts",
    "analysis",
    "models",
    "senses hypernyms distributed retrieval",
    "_train",
    "cli alias _stand_ins",
    "__init__ __main__",
]
LAYER = {name: depth for depth, names in enumerate(LAYERS) for name in names.split()}
IMPORT = r"^\s*(?:(?:from|c?import) fastembed\.(\w+)|from fastembed c?import (\([^)]*|.*))"
ROOT = Path(fastembed.__file__).parent
MODELS = [Word2Vec, FastText, Doc2Vec, GloVe, MSSG, NPMSSG, PoincareModel]


def upward_imports(own, source):
    imports = re.findall(IMPORT, source, re.M)
    names = set(re.findall(r"\w+", " ".join(map("".join, imports)))) - {own}
    return sorted(name for name in names if LAYER[name] >= LAYER[own])


def test_imports_point_down():
    suffixes = ".py", ".pyx", ".pxd", ".pxi", ".pyi"
    sources = [path for path in ROOT.rglob("*") if path.suffix in suffixes]
    assert len(sources) > 30
    for path in sources:
        own = path.relative_to(ROOT).parts[0].partition(".")[0]
        assert upward_imports(own, path.read_text("utf-8")) == [], path


def test_a_cycle_in_the_lowest_layer_would_be_seen():
    assert upward_imports("_checks", "from fastembed._arrays import Ragged") == ["_arrays"]
    assert upward_imports("_threads", "from fastembed import _checks") == ["_checks"]


def test_the_models_are_thin():
    depths = {x: sum(y.__module__.startswith("fastembed") for y in x.__mro__) for x in MODELS}
    assert all(issubclass(each, Model) for each in MODELS)
    assert depths[Word2Vec] <= 4
    assert max(depths.values()) <= 7


def test_import_loads_no_package_but_numpy():
    code = (
        "import numpy, sys; old = set(sys.modules); import fastembed; print(*{*sys.modules} - old)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    packages = {name.partition(".")[0] for name in loaded if not re.match("_|cython_", name)}
    assert packages - sys.stdlib_module_names - {"numpy"} == {"fastembed"}
