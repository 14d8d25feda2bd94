"""List what is nearest to a word or tag, to the sum of several, or to a text."""

import argparse
from contextlib import suppress
from typing import Any

from fastembed.analysis.means import WordMeans
from fastembed.cli import _flags, _texts, _vectors
from fastembed.models.doc2vec import Doc2Vec
from fastembed.vectors.search import unit


def configure(parser: argparse.ArgumentParser) -> None:
    _vectors.add_input(parser)
    parser.add_argument("words", nargs="*", metavar="word", help="or, with doc2vec, a tag")
    repeated: dict[str, Any] = {"action": "append", "default": []}
    parser.add_argument("--minus", metavar="WORD", help="subtract this word or tag", **repeated)
    parser.add_argument(
        "--tag", help="add a document, even if a word is spelt the same", **repeated
    )
    parser.add_argument(
        "--text", help="add a new text, by inference or its words' mean", **repeated
    )
    parser.add_argument(
        "--among", choices=("documents", "words"), help="default: documents, if any"
    )
    parser.add_argument("-n", "--topn", type=_flags.positive, default=10, help="how many")
    _texts.add_splitting(parser, "as the vectors were")


def run(options: argparse.Namespace) -> None:
    if not (options.words or options.tag or options.text):
        raise ValueError("nothing to search for; give a word, --tag or --text")
    loaded = _vectors.load(options, Doc2Vec)
    model, wv = (loaded, loaded.wv) if isinstance(loaded, Doc2Vec) else (None, loaded)
    if wv._file_kind == "PoincareKeyedVectors":
        raise ValueError(f"{options.vectors} holds a hierarchy; use `fastembed poincare show`")
    texts = [_texts.splitter(options, wv._splitter_for_texts()).split(x) for x in options.text]
    if not all(any(word in wv for word in words) for words in texts):
        raise ValueError("no word of the text is in the vocabulary; try --lowercase or --tokenize")
    if model:
        return _vectors.print_neighbours(_search_documents(model, texts, options))
    if options.tag or options.among == "documents":
        raise ValueError(f"{options.vectors} has no documents; train with --model doc2vec")
    keys, others = (
        [_vectors.find_key(wv, w) for w in side] for side in (options.words, options.minus)
    )
    vectors = list(unit(WordMeans(wv).transform(texts))) if texts else []
    _vectors.print_neighbours(wv.most_similar(keys + vectors, others, topn=options.topn))


def _search_documents(model: Doc2Vec, texts: list[list[str]], options: argparse.Namespace) -> Any:
    def key_of(typed: str) -> Any:
        for vectors in (model.dv, model.wv):
            with suppress(KeyError):
                return _vectors.find_key(vectors, typed)
        raise KeyError(f"{typed!r} is neither a tag nor a word; for a new text, use --text")

    searched = model.wv if options.among == "words" else model.dv
    tags = [_vectors.find_key(model.dv, tag, "a tag of the model") for tag in options.tag]
    added = tags if searched is model.dv else [model.dv.get_vector(tag, norm=True) for tag in tags]
    added += list(unit(model.infer_vectors(texts))) if texts else []
    keys, others = (
        [model._term(key_of(w), searched) for w in side] for side in (options.words, options.minus)
    )
    return searched.most_similar(keys + added, others, topn=options.topn)
