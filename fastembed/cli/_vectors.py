"""Reading and showing vectors in any format, for the commands."""

import argparse
import os
from contextlib import suppress
from typing import Any

from fastembed.cli._flags import positive
from fastembed.cli._outputs import FORMATS
from fastembed.files import streams
from fastembed.formats import word2vec
from fastembed.formats.keys import readable
from fastembed.formats.native import Contents
from fastembed.formats.saveable import Saveable
from fastembed.vectors import loading
from fastembed.vectors.keyed import KeyedVectors
from fastembed.vectors.subword import FastTextKeyedVectors


def add_input(parser: argparse.ArgumentParser, optional: bool = False) -> None:
    parser.add_argument(
        "vectors",
        nargs="?" if optional else None,
        help="a native, gensim, word2vec, GloVe or fastText file",
    )
    parser.add_argument(
        "--input-format", choices=(*FORMATS, "gensim"), help="default: from the contents"
    )
    parser.add_argument("--limit", type=positive, help="use only this many of the first vectors")
    add_decoding(parser, word2vec.USUAL_ERRORS)


def add_decoding(parser: argparse.ArgumentParser, errors: str = "strict") -> None:
    parser.add_argument("--encoding", default="utf-8", help="of the input (default: utf-8)")
    parser.add_argument("--unicode-errors", default=errors, help="strict, replace or ignore")


def input_format(options: argparse.Namespace) -> str:
    path = options.vectors
    if path == "-":
        raise ValueError("vectors cannot come from -; give /dev/stdin with --input-format")
    if streams.is_device(path):
        if not options.input_format or options.input_format == "native":
            raise ValueError(f"{path} can be read only once; give --input-format, or save it first")
    return str(options.input_format or loading.layout_of(path, options.encoding))


def load(options: argparse.Namespace, *wholes: type[Saveable]) -> Any:
    """Return the file's model if it is of one of these kinds, or else its vectors."""
    layout, path = input_format(options), options.vectors
    if layout not in loading.SAVED_OBJECTS:
        decoding = options.encoding, options.unicode_errors
        return loading.read_vectors(path, layout, *decoding, options.limit, maps=True)
    return from_contents(loading.saved_contents(path), options, *wholes)


def from_contents(contents: Contents, options: argparse.Namespace, *wholes: type[Saveable]) -> Any:
    """As `load`, for a native or gensim file that has been read."""
    path = options.vectors
    for whole in (each for each in wholes if each._file_kind == contents.kind):
        if options.limit:
            raise ValueError(
                f"--limit is for plain vectors, and {path} is a {contents.kind}; leave it out"
            )
        return whole._from_file(contents, path)
    return loading.first_of(KeyedVectors._from_file(contents, path), options.limit)


def find_key(wv: KeyedVectors, word: str, expected: str = "in the vocabulary") -> Any:
    """Return the key that a typed word stands for, which may be an int or bytes."""
    word = wv._as_trained(word)
    forms: list[Any] = [word, os.fsencode(word)]
    with suppress(ValueError):
        forms.append(int(word))
    for form in forms:
        if wv._find_row(form) is not None:
            return form
    if isinstance(wv, FastTextKeyedVectors) and word in wv:
        return word
    hint = f"; try {word.lower()!r}" if word.lower() in wv else ""
    if len(words := wv._split_key(word)) > 1:
        hint = f": these vectors split it into {' '.join(words)!r}; ask for those words"
    raise KeyError(f"{word!r} is not {expected}{hint}")


def print_neighbours(neighbours: list[tuple[Any, float]]) -> None:
    for key, score in neighbours:
        print(f"{readable(key)}\t{score:.4f}")
