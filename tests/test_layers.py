"""Data flows one way, so a module imports only from its own folder or a lower layer."""

import re
import subprocess
import sys
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest
from corpora import topics

import fastembed
from fastembed import Doc2Vec, FastText, GloVe, Word2Vec
from fastembed.models.doc2vec import TaggedDocument
from fastembed.models.poincare import PoincareModel
from fastembed.senses import MSSG, NPMSSG
from fastembed.training.session import Session

# Those on one line are independent of each other.
LAYERS = [
    "_version _base",
    "files _native",
    "_kernels formats text",
    "corpus training",
    "vectors phrases utils _sklearn presets",
    "tasks parsing similarities matutils scripts test",
    "classifier counts trainers",
    "fasttext analysis compat",
    "models",
    "senses hypernyms distributed retrieval",
    "_train _export",
    "groups",
    "cli alias",
    "__init__ __main__",
]
LAYER = {name: depth for depth, names in enumerate(LAYERS) for name in names.split()}
IMPORT = re.compile(r"^\s*from (fastembed[\w.]*) c?import (\([^)]*|.*)", re.M)
ROOT = Path(fastembed.__file__).parent
SOURCES = [
    path
    for path in ROOT.rglob("*")
    if path.suffix in (".py", ".pyx", ".pxd", ".pxi", ".pyi") and "stand_ins" not in path.parts
]


def module_of(path):
    return ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__")


MODULES = set(map(module_of, SOURCES))


def imports_in(source):
    """Those inside functions count, and so do those that are only for types."""
    for package, names in IMPORT.findall(source):
        for name in re.findall(r"(?<!as )\b(?!as\b)\w+", names.partition("#")[0]):
            yield f"{package}.{name}" if f"{package}.{name}" in MODULES else package


def upward_imports(own, source):
    folders = {[*module.split("."), "__init__"][1] for module in imports_in(source)} - {own}
    return sorted(name for name in folders if LAYER[name] >= LAYER[own])


def check_no_circle(sources):
    graph = {module: set(imports_in(source)) - {module} for module, source in sources.items()}
    TopologicalSorter(graph).prepare()


def test_imports_point_down():
    assert len(SOURCES) > 30
    for path in SOURCES:
        own = path.relative_to(ROOT).parts[0].partition(".")[0]
        assert upward_imports(own, path.read_text("utf-8")) == [], path


def test_no_modules_import_each_other():
    python = [path for path in SOURCES if path.suffix in (".py", ".pyx")]
    check_no_circle({module_of(path): path.read_text("utf-8") for path in python})


def test_an_upward_import_and_a_circle_would_be_seen():
    assert upward_imports("_base", "from fastembed.corpus.open import Reading") == ["corpus"]
    assert upward_imports("text", "from fastembed import formats") == ["formats"]
    for_types = "if TYPE_CHECKING:\n    from fastembed.corpus.open import Reading"
    with pytest.raises(CycleError):
        check_no_circle(
            {
                "fastembed.corpus.base": for_types,
                "fastembed.corpus.open": "from fastembed.corpus import base",
            }
        )


def test_no_model_reaches_for_threads_kernels_or_files_of_text():
    barred = {"_kernels", "training.threads", "files.reader", "files.lines", "text._encode"}
    for path in (ROOT / "models").glob("*.py"):
        used = {x.removeprefix("fastembed.") for x in imports_in(path.read_text("utf-8"))}
        assert not used & barred, path


@pytest.mark.parametrize("kind", [Word2Vec, FastText, Doc2Vec, GloVe, MSSG, NPMSSG, PoincareModel])
def test_every_model_leaves_its_epochs_to_one_session(kind, monkeypatch):
    sessions, train = [], Session.train
    monkeypatch.setattr(Session, "train", lambda self: sessions.append(self) or train(self))
    if kind is PoincareModel:
        kind([("a", "b"), ("c", "b"), ("d", "a")], negative=1, burn_in=0).train(3)
    else:
        texts = [TaggedDocument(x, [0]) for x in topics(60)] if kind is Doc2Vec else topics(60)
        kind(texts, vector_size=4, epochs=3)
    assert [session.run.epoch for session in sessions] == [3]


def test_import_loads_no_package_but_numpy():
    code = (
        "import numpy, sys; old = set(sys.modules); import fastembed; print(*{*sys.modules} - old)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    packages = {name.partition(".")[0] for name in loaded if not re.match("_|cython_", name)}
    assert packages - sys.stdlib_module_names - {"numpy"} == {"fastembed"}
