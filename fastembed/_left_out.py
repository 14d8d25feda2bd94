"""Explains the imports of the parts of gensim that fastembed leaves out.

`from module import name` replaces the message of an AttributeError with its own, and `hasattr`
needs that error. So the explanation comes from the step in between, where Python looks for a
submodule of that name.
"""

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_loader
from types import ModuleType
from typing import Any

# In a package only these names are explained, so that a search for any other finds nothing.
_IN_PACKAGES = {
    "fastembed": "corpora downloader interfaces topic_coherence",
    "fastembed.models": """
        AtireBM25Model AuthorTopicModel CoherenceModel EnsembleLda HdpModel LdaModel LdaMulticore
        LdaSeqModel LogEntropyModel LsiModel LuceneBM25Model Nmf NormModel OkapiBM25Model RpModel
        TfidfModel VocabTransform atmodel basemodel bm25model coherencemodel ensemblelda hdpmodel
        ldamodel ldamulticore ldaseqmodel logentropy_model lsimodel nmf normmodel rpmodel tfidfmodel
    """,
    "fastembed.parsing": "PorterStemmer porter preprocess_documents read_file read_files stem_text",
    "fastembed.scripts": """
        benchmark make_wiki make_wikicorpus package_info segment_wiki word2vec2tensor
        word2vec_standalone
    """,
}
_modules: set[str] = set()  # In these plain modules, every missing public name is explained.


def explain_in(*modules: ModuleType) -> None:
    """Make these modules say where to find what they lack."""
    if _Finder not in sys.meta_path:
        sys.meta_path.append(_Finder)
    for module in modules:
        _explain_in(module)


def _explain_in(module: ModuleType) -> None:
    lazy_lookup = vars(module).get("__getattr__")

    def lookup(name: str) -> Any:
        if _is_left_out(path := f"{module.__name__}.{name}"):
            raise AttributeError(_explanation(path), name=name, obj=module)
        if lazy_lookup:
            return lazy_lookup(name)
        raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")

    if "__path__" not in vars(module):
        _modules.add(module.__name__)
        module.__path__ = []  # Without a path, Python would not look for a submodule.
    vars(module)["__getattr__"] = lookup


def _is_left_out(path: str) -> bool:
    parent, _, name = path.rpartition(".")
    if parent in _modules:
        return not name.startswith("_")
    return name in _IN_PACKAGES.get(parent, "").split()


def _explanation(path: str) -> str:
    return (
        f"there is no {path}: fastembed covers only gensim's embeddings. For the rest, install "
        "gensim, keep its name in your imports, and put `import fastembed.alias` above them"
    )


class _Finder:
    """Fails as a module is loaded, so that `importlib.util.find_spec` does not raise."""

    @classmethod
    def find_spec(
        cls, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        loader: Any = cls
        return spec_from_loader(name, loader) if _is_left_out(name) else None

    @staticmethod
    def create_module(spec: ModuleSpec) -> None:
        return None

    @staticmethod
    def exec_module(module: ModuleType) -> None:
        # Python would swallow a ModuleNotFoundError here, and print its own message.
        raise ImportError(_explanation(module.__name__), name=module.__name__)
