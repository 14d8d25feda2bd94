"""Puts our modules under the names `gensim` and `fasttext`. `fastembed.alias` turns that on."""

import sys
from collections.abc import Iterator
from importlib import import_module, metadata
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, module_from_spec
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any
from weakref import WeakKeyDictionary

from fastembed.formats.gensim.added import added_attributes, is_gensims
from fastembed.formats.gensim.contents import contents_of
from fastembed.formats.gensim.pickles import Saved
from fastembed.vectors.keyed import KeyedVectors

_VERSION = "4.4.0"  # the release whose API we follow
_MODELS: tuple[str, ...] = ("word2vec", "doc2vec", "fasttext", "keyedvectors", "phrases")
_MODELS += ("poincare", "translation_matrix")
_CLASSES: tuple[str, ...] = ("Word2Vec", "Doc2Vec", "FastText", "KeyedVectors", "Phrases")
_CLASSES += ("TranslationMatrix", "BackMappingTranslationMatrix")
_WITHOUT_GENSIM = (
    *("models", *(f"models.{name}" for name in (*_MODELS, "callbacks"))),
    *("utils", "parsing", "parsing.preprocessing", "similarities", "matutils"),
    *("scripts", "scripts.glove2word2vec", "test", "test.utils"),
)
_PICKLED: tuple[str, ...] = ("KeyedVectors", "FastTextKeyedVectors", "Word2Vec", "FastText")
_PICKLED += ("Doc2Vec", "Phrases", "phrases.FrozenPhrases")
_PICKLED += ("poincare.PoincareKeyedVectors", "poincare.PoincareModel")
_STAND_INS = str(Path(__file__).with_name("stand_ins"))
_PARTS = ("wv", "dv", "kv")
# What gensim pickled of each set of vectors. Its model, which comes later, needs that too.
_originals: WeakKeyDictionary[Any, Saved] = WeakKeyDictionary()


def install() -> None:
    """Turn the alias on. Importing `fastembed.alias` does so."""
    _install_fasttext()
    _install_gensim()


def _install_fasttext() -> None:
    """Processes that multiprocessing spawns get this path too, and with it the alias."""
    if _STAND_INS not in sys.path:
        sys.path.insert(0, _STAND_INS)
    sys.modules.pop("fasttext", None)
    import_module("fasttext")


def _install_gensim() -> None:
    if hasattr(sys.modules.get("gensim"), "_fastembed_alias"):
        return
    if find_spec("gensim"):
        # Its other models are imported first, so they stay on its own classes.
        models = import_module("gensim.models")
        for name in _MODELS:
            _publish(f"gensim.models.{name}", import_module(f"gensim.models.{name}"))
        vars(models).update((x, getattr(import_module("fastembed.models"), x)) for x in _CLASSES)
    else:
        sys.meta_path.append(_Absent())
        sys.modules["gensim"] = _new_package("gensim", {"__version__": _VERSION})
        for name in _WITHOUT_GENSIM:
            _publish(f"gensim.{name}", None)
        # gensim's pickles name these, though nothing calls them.
        vars(sys.modules["gensim.utils"]).setdefault("call_on_class_only", _Unused)
        vars(sys.modules["gensim.models.poincare"]).setdefault("NegativesBuffer", _Unused)
    for kind in attrgetter(*_PICKLED)(import_module("fastembed.models")):
        _accept_gensims_pickles(kind)
    vars(sys.modules["gensim"])["_fastembed_alias"] = True


def _accept_gensims_pickles(kind: Any) -> None:
    """Under the alias, `pickle` hands the attributes of gensim's objects to our classes."""
    usual = getattr(kind, "__setstate__", _set_attributes)

    def __setstate__(self: Any, state: dict[str, Any]) -> None:
        if is_gensims(state):
            _convert(self, kind, state)
        else:
            usual(self, state)

    kind.__setstate__ = __setstate__


def _set_attributes(blank: Any, state: dict[str, Any]) -> None:
    vars(blank).update(state)


def _convert(blank: Any, kind: Any, state: dict[str, Any]) -> None:
    parts = {name: state[name] for name in _PARTS if name in state}
    originals = {name: _originals.get(part, part) for name, part in parts.items()}
    added = added_attributes(state)
    own = {name: value for name, value in state.items() if name not in added}
    original = Saved.of(kind._file_kind, own | originals)
    vars(blank).update(vars(kind._from_contents(contents_of(original))))
    for name, part in parts.items():  # the pickle may hold the same vectors elsewhere too
        vars(part).update(vars(getattr(blank, name)))
        setattr(blank, name, part)
    vars(blank).update(added)
    # Unlike `load`, `pickle` has imported the user's functions.
    if "scoring" in state and blank.scoring is None:
        blank.scoring = state["scoring"]
    if "hashfxn" in state:
        blank.hashfxn = state["hashfxn"]
    if isinstance(blank, KeyedVectors):
        _originals[blank] = original


class _Unused:
    pass


def _publish(name: str, real: ModuleType | None) -> None:
    """Give a module our public names, and for all others the real module's."""
    ours = import_module("fastembed" + name.removeprefix("gensim"))
    public = getattr(ours, "__all__", None) or [x for x in vars(ours) if x[0] != "_"]
    names = {k: v for k, v in vars(real or ours).items() if k[:2] != "__"} if real else {}
    parent, _, own_name = name.rpartition(".")
    sys.modules[name] = _new_package(name, names | {x: getattr(ours, x) for x in public})
    setattr(sys.modules[parent], own_name, sys.modules[name])


def _new_package(name: str, names: dict[str, Any]) -> ModuleType:
    # A package, so that `from it import absent` asks the finders, and `_Absent` can explain.
    module = module_from_spec(ModuleSpec(name, None, is_package=True))

    def explain(attribute: str) -> Any:
        if attribute.startswith("__") or not any(isinstance(x, _Absent) for x in sys.meta_path):
            raise AttributeError(f"module {name!r} has no attribute {attribute!r}")
        raise AttributeError(_explanation(f"{name}.{attribute}"))

    vars(module).update(names, __getattr__=explain)
    return module


def _explanation(name: str) -> str:
    return (
        f"fastembed stands in for gensim here, but does not cover {name}; "
        "run `pip install gensim`, and the alias will take it from there"
    )


class _Absent:
    """Explains what is not covered, and answers programs that ask for gensim's version."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        if name.startswith("gensim."):
            raise ModuleNotFoundError(_explanation(name), name="gensim")

    def find_distributions(self, context: Any = None) -> Iterator[metadata.Distribution]:
        if getattr(context, "name", None) == "gensim":
            yield _Distribution()


class _Distribution(metadata.Distribution):
    def read_text(self, filename: str) -> str | None:
        text = f"Metadata-Version: 2.1\nName: gensim\nVersion: {_VERSION}\n"
        return text if filename == "METADATA" else None

    def locate_file(self, path: Any) -> Any:
        return Path(__file__).parent / path
